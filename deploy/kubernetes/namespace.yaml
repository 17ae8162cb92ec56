apiVersion: v1
kind: Namespace
metadata:
  name: memekin
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The API is plain HTTP, so only namespaces that you label may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: memekin
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              memekin-client: "true"
      ports:
        - port: http
