# What Kueue's webhook does to a new job, for the jobs in these queues.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: queue}
spec:
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: kueue.x-k8s.io/queue-name, operator: In, values: [gated, open, misspelt]}
    resourceRules:
    - apiGroups: [batch, kubeflow.org, trainer.kubeflow.org, jobset.x-k8s.io]
      apiVersions: ["*"]
      resources: ["*"]
      operations: [CREATE]
  failurePolicy: Fail
  reinvocationPolicy: Never
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{op: "add", value: true, path:
          has(object.spec.runPolicy) ? "/spec/runPolicy/suspend" : "/spec/suspend"}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: queue}
spec: {policyName: queue}
