# Enough of the PyTorchJob API to refuse a misplaced or mistyped field outside the pod templates.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pytorchjobs.kubeflow.org
spec:
  group: kubeflow.org
  scope: Namespaced
  names: {kind: PyTorchJob, plural: pytorchjobs, singular: pytorchjob}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: ".status.conditions[-1:].type"}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [pytorchReplicaSpecs]
            properties:
              nprocPerNode: {type: string}
              pytorchReplicaSpecs:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    replicas: {type: integer}
                    restartPolicy: {type: string}
                    template: *anything
              runPolicy:
                type: object
                properties:
                  suspend: {type: boolean, default: false}
                  backoffLimit: {type: integer}
                  activeDeadlineSeconds: {type: integer}
                  cleanPodPolicy: {type: string}
                  ttlSecondsAfterFinished: {type: integer}
                  managedBy: {type: string}
                  schedulingPolicy: *anything
              elasticPolicy:
                type: object
                properties:
                  minReplicas: {type: integer}
                  maxReplicas: {type: integer}
                  maxRestarts: {type: integer}
                  nProcPerNode: {type: integer}
                  standalone: {type: boolean}
                  rdzvBackend: {type: string}
                  rdzvHost: {type: string}
                  rdzvPort: {type: integer}
                  rdzvId: {type: string}
                  rdzvConf: {type: array, items: *anything}
                  metrics: {type: array, items: *anything}
