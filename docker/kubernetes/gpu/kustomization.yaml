apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: deployment.yaml
images:
  - {name: ".*", newTag: 0.5.0-cuda}  # a pattern, since the base may have renamed the image to your registry's
