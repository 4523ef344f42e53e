"""A node in a qemu guest, for machines without Docker. It needs root, and no hardware virtualisation.

Emulation is slow, so the control plane runs on the host, and the host unpacks the images into the guest's disk.
The guest can reach nothing but the ports that are forwarded to it.
"""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import ExitStack
from pathlib import Path

from devtools.crawlers import until
from devtools.debian import root_archive
from devtools.kubernetes import Cluster
from devtools.pods.node import Node
from devtools.ports import reserve_port
from devtools.programs import require

PACKAGES = (
    *("catatonit", "containerd", "containernetworking-plugins", "curl", "dnsmasq-base", "iproute2", "iptables", "jq"),
    *("kmod", "linux-image-cloud-amd64", "mount", "runc", "tiny-initramfs", "tinyproxy-bin"),
)
_KERNEL_OPTIONS = "root=/dev/vda rootfstype=ext4 init=/guest-init.sh console=ttyS0 net.ifnames=0 panic=-1"
_PAUSE = "localhost/pause:1"
_CONTAINERD = f"""version = 2
root = "/data/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{_PAUSE}"
  cni.bin_dir = "/usr/lib/cni"
"""
_UNPACK = """mount --bind data root/data && mount -t proc proc root/proc && mount -t tmpfs tmpfs root/run
mount --rbind /dev root/dev && mount -t sysfs sysfs root/sys
exec chroot root sh -ec '
  containerd --config /data/containerd.toml --log-level fatal & trap "kill $!; wait" EXIT
  until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
  for archive in /data/*.tar; do ctr --namespace k8s.io images import "$archive" && rm "$archive"; done'
"""


class QemuNode(Node):
    name = "localhost"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self._forwards: list[str] = []
        self._kubelet_port, self._proxy_port = reserve_port(), reserve_port()
        self.proxy_url = f"http://127.0.0.1:{self._proxy_port}"
        self.client = self._cluster = cleanup.enter_context(Cluster(folder))
        self._api = f"https://{self.forward('127.0.0.1', self._cluster.port)}"

    def forward(self, address: str, port: int) -> str:
        inside = f"10.0.2.{100 + len(self._forwards)}:{port}"
        self._forwards.append(f"guestfwd=tcp:{inside}-cmd:{require('socat')} - TCP:{address}:{port},,nodelay")
        return inside

    def start(self, image_archive: Path) -> None:
        root = self._make_disks(image_archive)
        self._cluster.start_controllers()
        into_guest = {self._kubelet_port: self._kubelet_port, self._proxy_port: 8888}
        network = [f"hostfwd=tcp:127.0.0.1:{outside}-:{inside}" for outside, inside in into_guest.items()]
        command = [
            *(require("qemu-system-x86_64"), "-nodefaults", "-display", "none", "-serial", "file:guest.log"),
            *("-accel", "tcg,thread=multi", "-cpu", "Nehalem", "-smp", str(min(os.cpu_count() or 1, 4)), "-m", "6G"),
            *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*"))),
            *("-append", _KERNEL_OPTIONS),
            *("-drive", "file=root.img,format=raw,if=virtio,cache=unsafe"),
            *("-drive", "file=data.img,format=raw,if=virtio,cache=unsafe"),
            *("-netdev", ",".join(["user", "id=net", "restrict=on", *network, *self._forwards])),
            *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci", "-no-reboot"),
        ]
        guest = self.cleanup.enter_context(subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL))
        self.cleanup.callback(guest.kill)

        def ready() -> bool:
            assert guest.poll() is None, (self.folder / "guest.log").read_text(errors="replace")[-3000:]
            nodes = self.client.objects("default", "nodes").values()
            conditions = (condition for node in nodes for condition in node["status"].get("conditions", ()))
            return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

        until(ready, "the node is ready", 600, pause=3)

    def _make_disks(self, image_archive: Path) -> Path:
        root, data = self.folder / "root", self.folder / "data"
        for folder in (root / "data", data / "bin"):
            folder.mkdir(parents=True)
        subprocess.run(["tar", "--extract", "--file", root_archive("trixie", PACKAGES), "-C", root], check=True)
        shutil.copy(Path(__file__).with_name("guest-init.sh"), root)
        _add_initramfs(root)
        for program in ("kubelet", "kube-proxy"):
            shutil.copy(require(program), data / "bin")
        (data / "containerd.toml").write_text(_CONTAINERD)
        (data / "kubeconfig").write_text(
            self._cluster.kubeconfig({"server": self._api, "insecure-skip-tls-verify": True})
        )
        facts = {"API": self._api, "TOKEN": self._cluster.token, "KUBELET_PORT": self._kubelet_port}
        (data / "environment").write_text("".join(f"{name}={value}\n" for name, value in facts.items()))
        shutil.copy(image_archive, data / "hostwise.tar")
        _write_pause_image(root / "usr/bin/catatonit", data / "pause.tar")
        unpack = ["unshare", "--mount", "--net", "sh", "-ec", _UNPACK]
        subprocess.run(unpack, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        for folder in (root, data):
            command = [require("mke2fs"), "-q", "-t", "ext4", "-O", "^has_journal", "-d", folder]
            subprocess.run([*command, folder.with_suffix(".img"), "8G"], check=True, stdout=subprocess.DEVNULL)
        return root


def _add_initramfs(root: Path) -> None:
    """The packaged one has the modules that the host needed when it was made."""
    version = next(root.glob("boot/vmlinuz-*")).name.removeprefix("vmlinuz-")
    command = ["mktirfs", "-o", f"/boot/initrd.img-{version}", "--auto-modules=no", "--microcode=no"]
    subprocess.run(["chroot", root, *command, "--include-modules=virtio_pci,virtio_blk,ext4", version], check=True)


def _write_pause_image(program: Path, archive: Path) -> None:
    """Each pod's process 1, which only reaps orphans."""

    def packed(files: dict[str, bytes]) -> bytes:
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(content), 0o755
                tar.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()

    layer = packed({"pause": program.read_bytes()})
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = {"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/pause", "-P"]}, "rootfs": layers}
    manifest = [{"Config": "config.json", "RepoTags": [_PAUSE], "Layers": ["layer.tar"]}]
    texts = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    archive.write_bytes(packed(texts | {"layer.tar": layer}))
