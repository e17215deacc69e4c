---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: awsinfra-operator
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - awsinfra.example.com
  resources:
  - clusters
  - machines
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - awsinfra.example.com
  resources:
  - clusters/status
  - machines/status
  verbs:
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
