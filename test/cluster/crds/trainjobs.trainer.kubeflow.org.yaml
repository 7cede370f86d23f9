# Enough of Trainer 2.2's TrainJob API to refuse a misplaced or mistyped field.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainjobs.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  scope: Namespaced
  names: {kind: TrainJob, plural: trainjobs, singular: trainjob}
  versions:
  - name: v1alpha1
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
            required: [runtimeRef]
            properties:
              suspend: {type: boolean, default: false}
              activeDeadlineSeconds: {type: integer}
              managedBy: {type: string}
              initializer: *anything
              runtimeRef:
                type: object
                properties:
                  name: {type: string}
                  apiGroup: {type: string, default: trainer.kubeflow.org}
                  kind: {type: string, default: ClusterTrainingRuntime}
              trainer:
                type: object
                properties:
                  image: {type: string}
                  command: {type: array, items: {type: string}}
                  args: {type: array, items: {type: string}}
                  env: {type: array, items: *anything}
                  numNodes: {type: integer}
                  numProcPerNode: {type: integer}
                  resourcesPerNode: *anything
              runtimePatches:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [manager]
                items:
                  type: object
                  required: [manager]
                  properties:
                    manager: {type: string}
                    time: {type: string}
                    trainingRuntimeSpec: *anything
