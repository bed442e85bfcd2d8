# The release that the server and the sidecar run. Your own kustomization adds the registry, with newName.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: meterd
    newTag: 0.2.0
