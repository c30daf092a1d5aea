AWSTemplateFormatVersion: "2010-09-09"
Description: Lets Tocsin's observer query this account's metrics, and nothing else.

Parameters:
  ObserverRoleArn:
    Type: String
    Description: The ObserverRoleArn output of the Tocsin stack
    AllowedPattern: ^arn:[a-z-]+:iam::\d{12}:role/.+$
  RoleName:
    Type: String
    Default: tocsin-read

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: { Ref: RoleName }
      # IAM stores a role named as principal by its unique id, so the trust would break if that role were made anew.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS:
                Fn::Join:
                  - ""
                  - - "arn:"
                    - Ref: AWS::Partition
                    - ":iam::"
                    - Fn::Select: [4, { "Fn::Split": [":", { Ref: ObserverRoleArn }] }]
                    - ":root"
            Condition:
              ArnEquals: { "aws:PrincipalArn": { Ref: ObserverRoleArn } }
      Policies:
        - PolicyName: ReadMetrics
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["aps:QueryMetrics", "cloudwatch:GetMetricData"]
                Resource: "*"

Outputs:
  RoleArn:
    Description: Give this as a provider's role_arn
    Value: { "Fn::GetAtt": [Role, Arn] }
