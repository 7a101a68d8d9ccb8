# One file for three stages. Each stage's pipeline sets the variables in which it differs from development:
#
#   sagekeeper apply examples/stages
#   STAGE=staging ACCOUNT=222222222222 sagekeeper apply examples/stages
#   STAGE=production ACCOUNT=333333333333 INSTANCES=4 ON_APPROVAL=hold sagekeeper apply examples/stages
#
# The service refuses a declaration for another account, so a stage cannot be applied in the wrong one.
EndpointName: pricing
Account: ${env:ACCOUNT:-123456789012}
Models:
  main:
    Track: {ModelPackageGroupName: "${env:GROUP:-pricing}"}
    ExecutionRoleArn: arn:aws:iam::${env:ACCOUNT:-123456789012}:role/serving
EndpointConfig:
  ProductionVariants:
    - VariantName: live
      ModelName: main
      InstanceType: ml.m5.large
      InitialInstanceCount: ${env:INSTANCES:-1}
Tags:
  stage: ${env:STAGE:-development}
Policy:
  OnApproval: ${env:ON_APPROVAL:-deploy}
