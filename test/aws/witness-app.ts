import { join } from 'node:path';
import { App, CfnOutput, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Code, FunctionUrlAuthType, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';

/** The witness as a stack of its own, of which nothing is retained. */

const app = new App();
const [name, account, region, token] = ['name', 'account', 'region', 'token'].map((key) => app.node.getContext(key));
const stack = new Stack(app, `witness-${name}`, { env: { account, region } });
const table = new Table(stack, 'Table', {
  partitionKey: { name: 'pk', type: AttributeType.STRING },
  sortKey: { name: 'sk', type: AttributeType.STRING },
  billingMode: BillingMode.PAY_PER_REQUEST,
  removalPolicy: RemovalPolicy.DESTROY,
});
const witness = new LambdaFunction(stack, 'Function', {
  runtime: Runtime.NODEJS_24_X,
  code: Code.fromAsset(join(import.meta.dirname, 'witness')),
  handler: 'index.handler',
  memorySize: 512,
  timeout: Duration.seconds(10),
  environment: { TABLE: table.tableName, TOKEN: token },
  logGroup: new LogGroup(stack, 'Log', { removalPolicy: RemovalPolicy.DESTROY }),
});
table.grantReadWriteData(witness);
new CfnOutput(stack, 'Url', { value: witness.addFunctionUrl({ authType: FunctionUrlAuthType.NONE }).url });
