import { Arn, ArnFormat, CfnOutput, Validations } from 'aws-cdk-lib';
import { AccountPrincipal, PolicyDocument, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';

export interface TocsinReadRoleProps {
  /** The `ObserverRoleArn` output of the Tocsin stack. */
  observerRoleArn: string;
  /** Default `tocsin-read`: a fixed name lets `role_arn` be written before the role exists. */
  roleName?: string;
}

/** For the watched account: lets Tocsin's observer query CloudWatch and Amazon Managed Prometheus, and nothing else. */
export class TocsinReadRole extends Construct {
  readonly role: Role;

  constructor(scope: Construct, id: string, { observerRoleArn, roleName = 'tocsin-read' }: TocsinReadRoleProps) {
    super(scope, id);
    const { account } = Arn.split(observerRoleArn, ArnFormat.SLASH_RESOURCE_NAME);
    const read = new PolicyStatement({ actions: ['aps:QueryMetrics', 'cloudwatch:GetMetricData'], resources: ['*'] });
    this.role = new Role(this, 'Role', {
      roleName,
      // IAM stores a role named as principal by its unique id, so the trust would break if that role were made anew.
      assumedBy: new AccountPrincipal(account).withConditions({ ArnEquals: { 'aws:PrincipalArn': observerRoleArn } }),
      inlinePolicies: { ReadMetrics: new PolicyDocument({ statements: [read] }) },
    });
    Validations.of(this.role).acknowledge({
      id: 'AwsSolutions-IAM5[Resource::*]',
      reason: 'The role exists to read any metric of this account, and cloudwatch:GetMetricData takes no resource.',
    });
    new CfnOutput(this, 'RoleArn', { value: this.role.roleArn, description: "Give this as a provider's role_arn" });
  }
}
