# The cluster's gateways and workers. MongoDB and Temporal are yours to run.
# docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: memekin
resources:
  - namespace.yaml
  - gateway.yaml
  - worker.yaml
images:
  - name: memekin
    newName: registry.example.org/memekin
    newTag: 0.1.0
# The names of these two follow their contents, so that a change restarts the pods.
configMapGenerator:
  - name: settings
    files: [memekin.yaml]
secretGenerator:
  - name: secrets
    envs: [.env]
