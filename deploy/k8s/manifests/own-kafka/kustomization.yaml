# Written from the chart by `make generate`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hostwise
resources:
- resources.yaml
configMapGenerator:
- name: hostwise-settings
  files:
  - settings.yaml
