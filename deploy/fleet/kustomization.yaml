apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemons.yaml
  - proxy.yaml
configMapGenerator:
  # Its name stays the same, so that a change reaches running daemons, which then reload.
  - name: tenure
    files: [tenure.yaml]
    options: {disableNameSuffixHash: true}
  - name: tenure-proxy
    files: [nginx.conf, proxy.sh]
images:
  - name: tenure
    newName: tenure
    newTag: 0.2.0
