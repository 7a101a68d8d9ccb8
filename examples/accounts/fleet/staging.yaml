# Staging takes each version that is approved in the shared registry, and verifies it.
EndpointName: risk
Account: "111111111111"
Region: us-east-1
Models:
  main:
    Track:
      ModelPackageGroupName: arn:aws:sagemaker:us-east-1:999999999999:model-package-group/risk
    ExecutionRoleArn: arn:aws:iam::111111111111:role/serving
EndpointConfig:
  ProductionVariants:
    - {VariantName: live, ModelName: main, InstanceType: ml.m5.large, InitialInstanceCount: 1}
Policy:
  Verify:
    # The sandbox answers with the name of what it loaded. Match your own model's answer here.
    Invoke: [{ContentType: text/csv, Body: "1,2,3", ExpectMatch: "tar\\.gz"}]
