# The checks of the operator's validating webhook. A webhook's refusal is a 403.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pytorchjob}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [kubeflow.org], apiVersions: [v1], resources: [pytorchjobs], operations: [CREATE]}
  variables:
  - {name: specs, expression: object.spec.pytorchReplicaSpecs}
  validations:
  - expression: object.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
    message: the name must be a DNS-1035 label
    reason: Forbidden
  - expression: variables.specs.all(kind, kind in ['Master', 'Worker'])
    message: the replica types are Master and Worker
    reason: Forbidden
  - expression: >-
      variables.specs.all(kind,
        variables.specs[kind].template.spec.containers.exists(c, c.name == 'pytorch'))
    message: each replica needs a container named pytorch
    reason: Forbidden
  - expression: "!has(variables.specs.Master) || variables.specs.Master.?replicas.orValue(0) == 1"
    message: Master must have 1 replica
    reason: Forbidden
  - expression: "!has(variables.specs.Worker) || variables.specs.Worker.?replicas.orValue(1) >= 1"
    message: Worker must have at least 1 replica
    reason: Forbidden
  - expression: "!has(object.spec.elasticPolicy) || has(variables.specs.Worker)"
    message: elasticPolicy needs a Worker
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pytorchjob}
spec: {policyName: pytorchjob, validationActions: [Deny]}
