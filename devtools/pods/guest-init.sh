#!/bin/sh
# Process 1 of the qemu guest: a container runtime, a kubelet and the cluster's network. The rest runs on the host.
export PATH=/data/bin:/usr/sbin:/usr/bin
mount -o remount,rw /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir -p /data /dev/pts /dev/shm /run /etc/cni/net.d /volumes/0 /volumes/1 /volumes/2 /volumes/3
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /run
mount --make-rshared /
modprobe -a virtio_net virtio_rng overlay bridge br_netfilter veth
mount /dev/vdb /data
. /data/environment

hostname localhost
echo 0123456789abcdef0123456789abcdef > /etc/machine-id
echo '127.0.0.1 localhost' > /etc/hosts
: > /etc/resolv.conf
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
echo 1 > /proc/sys/net/ipv4/ip_forward
iptables -t nat -A POSTROUTING -s 10.244.0.0/24 -o eth0 -j MASQUERADE

cat > /etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isGateway": true,
 "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat > /run/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
port: $KUBELET_PORT
cgroupDriver: cgroupfs
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [10.0.2.15]
clusterDomain: cluster.local
imageGCHighThresholdPercent: 100
evictionHard: {}
runtimeRequestTimeout: 10m
END
echo 'Port 8888' > /run/proxy.conf
mkdir /run/names

containerd --config /data/containerd.toml --log-level warn &
tinyproxy -c /run/proxy.conf
dnsmasq --no-resolv --no-hosts --local=/#/ --hostsdir=/run/names --user=root
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
kubelet --config /run/kubelet.yaml --kubeconfig /data/kubeconfig --node-ip 10.0.2.15 \
  --housekeeping-interval 60s > /data/kubelet.log 2>&1 &
kube-proxy --kubeconfig /data/kubeconfig --cluster-cidr 10.244.0.0/24 --conntrack-max-per-core 0 &
tail -F /data/kubelet.log | grep --line-buffered '^[EF]' &

# The cluster's DNS: each Service's name, as CoreDNS would give it.
while sleep 20; do
  curl --silent --insecure --header "Authorization: Bearer $TOKEN" "$API/api/v1/services" | jq --raw-output \
    '.items[] | select(.spec.clusterIP != "None")
     | "\(.spec.clusterIP) \(.metadata.name).\(.metadata.namespace).svc.cluster.local"' > /run/services
  cmp --silent /run/services /run/names/services || cp /run/services /run/names/services
done
