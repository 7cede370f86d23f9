# Enough of the TFJob API to refuse a misplaced or mistyped field outside the pod templates.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tfjobs.kubeflow.org
spec:
  group: kubeflow.org
  scope: Namespaced
  names: {kind: TFJob, plural: tfjobs, singular: tfjob}
  versions:
  - name: v1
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
            required: [tfReplicaSpecs]
            properties:
              successPolicy: {type: string}
              enableDynamicWorker: {type: boolean}
              tfReplicaSpecs:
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
