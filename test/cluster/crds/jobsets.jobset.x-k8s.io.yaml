# Enough of the JobSet API to refuse a misplaced or mistyped field outside the Job templates.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
spec:
  group: jobset.x-k8s.io
  scope: Namespaced
  names: {kind: JobSet, plural: jobsets, singular: jobset}
  versions:
  - name: v1alpha2
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [replicatedJobs]
            properties:
              suspend: {type: boolean}
              ttlSecondsAfterFinished: {type: integer}
              managedBy: {type: string}
              network: *anything
              volumeClaimPolicies: {type: array, items: *anything}
              successPolicy: *anything
              failurePolicy: *anything
              replicatedJobs:
                type: array
                items:
                  type: object
                  required: [name, template]
                  properties:
                    name: {type: string}
                    replicas: {type: integer, default: 1}
                    dependsOn: {type: array, items: *anything}
                    template: *anything
