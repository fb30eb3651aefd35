# Edit lakekey.toml and the image, create the secret, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - statefulset.yaml
  - service.yaml
  - disruption-budget.yaml

images:
  - name: lakekey
    newName: registry.example.com/lakekey
    newTag: 0.2.0

# The generated name ends in a hash of the file, so an edit restarts the pods.
configMapGenerator:
  - name: lakekey
    files:
      - lakekey.toml
