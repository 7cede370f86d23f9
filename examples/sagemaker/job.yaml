# This example job copies 64 MiB and prints how long that took. Any image with GNU dd will do. To
# get this file for your own job, run 'aws sagemaker describe-training-job --training-job-name
# NAME'.
TrainingJobName: copy
RoleArn: arn:aws:iam::111122223333:role/my-training-role
AlgorithmSpecification:
  TrainingImage: 111122223333.dkr.ecr.us-east-1.amazonaws.com/my-image:latest
  TrainingInputMode: File
  ContainerEntrypoint: [dd]
  ContainerArguments: [if=/dev/zero, of=/dev/null, bs=64, count=64M, iflag=count_bytes]
OutputDataConfig:
  S3OutputPath: s3://my-bucket/output
ResourceConfig:
  InstanceType: ml.m5.large
  InstanceCount: 1
  VolumeSizeInGB: 10
StoppingCondition:
  MaxRuntimeInSeconds: 600
