#!/bin/sh
# Installs a shared registry, staging and two production regions. Put your own account ids here and in fleet/.
# It needs the AWS CLI, the SAM CLI, and the profiles registry, staging and production.
set -eu
cd "$(dirname "$0")"
STAGING=111111111111
PRODUCTION=222222222222

deploy() {
  profile=$1 region=$2 account=$3
  shift 3
  sam deploy --template-file build/sam.json --stack-name sagekeeper --resolve-s3 --capabilities CAPABILITY_IAM \
    --profile "$profile" --region "$region" --no-fail-on-empty-changeset \
    --parameter-overrides AllowRollouts=true "ExecutionRoleArns=arn:aws:iam::$account:role/serving" "$@"
}

address() {
  aws cloudformation describe-stacks --stack-name sagekeeper --profile "$1" --region "$2" --output text \
    --query "Stacks[0].Outputs[?OutputKey=='UpstreamAddress'].OutputValue"
}

for region in us-east-1 eu-west-1; do
  aws cloudformation deploy --template-file registry.json --stack-name risk-registry --profile registry \
    --region "$region" --no-fail-on-empty-changeset --parameter-overrides "Readers=$STAGING,$PRODUCTION"
done

sagekeeper package build
deploy staging us-east-1 "$STAGING" "DownstreamAccounts=$PRODUCTION"
staging=$(address staging us-east-1)
deploy production us-east-1 "$PRODUCTION" "DownstreamAccounts=$PRODUCTION" "UpstreamStacks=\"staging=$staging\""
us=$(address production us-east-1)
deploy production eu-west-1 "$PRODUCTION" "UpstreamStacks=\"staging=$staging,production-us=$us\""

# Each takes the declaration for its own account and region. Status 2 means that a version is awaited.
sagekeeper apply fleet --profile staging --region us-east-1 || [ $? = 2 ]
sagekeeper apply fleet --profile production --region us-east-1 || [ $? = 2 ]
sagekeeper apply fleet --profile production --region eu-west-1 || [ $? = 2 ]
sagekeeper doctor --targets targets.yaml
