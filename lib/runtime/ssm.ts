import { GetParameterCommand, PutParameterCommand, SSMClient, type SSMClientConfig } from '@aws-sdk/client-ssm';
import { MINUTE, SECOND } from '../domain/time.ts';
import { AWS_CLIENT_DEFAULTS, bounded } from '../io/aws.ts';
import type { Parameter, Parameters } from './parameters.ts';

/** The kind of failure and what to do about it. The error's own text is left out, since it can quote the value. */
function causeOf(error: unknown, action: string): string {
  const { name, code = name, message } = error as NodeJS.ErrnoException;
  if (message === 'Region is missing') return 'no region; set AWS_REGION, or aws.region in the configuration';
  if (/AccessDenied/.test(name)) return `${name}; allow ${action} on it`;
  if (/Credentials|Token|UnrecognizedClient/.test(name)) return `${name}; sign in to AWS, or set AWS_PROFILE`;
  return /NotFound/.test(name) ? `${name}; check the ARN` : `${code}; check the network, and try again`;
}

/** The parameters under `/tocsin/<deployment>/`. */
export class SsmParameters implements Parameters {
  readonly freshFor = SECOND;
  readonly keptFor = MINUTE;
  private readonly client: SSMClient;
  private readonly path: string;

  constructor(deployment: string, client: SSMClientConfig = {}) {
    this.client = new SSMClient({ ...AWS_CLIENT_DEFAULTS, ...client });
    this.path = `/tocsin/${deployment}/`;
  }

  async get(name: string): Promise<Parameter | undefined> {
    try {
      const command = new GetParameterCommand({ Name: this.path + name, WithDecryption: true });
      const { Parameter } = await this.client.send(command, bounded(4 * SECOND));
      return { value: Parameter?.Value ?? '', changedAt: Parameter?.LastModifiedDate?.getTime() };
    } catch (error) {
      if ((error as Error).name === 'ParameterNotFound') return undefined;
      throw new Error(`the parameter ${this.path}${name} cannot be read (${causeOf(error, 'ssm:GetParameter')})`);
    }
  }

  async put(
    name: string,
    value: string,
    { secret, overwrite }: { secret: boolean; overwrite: boolean },
  ): Promise<void> {
    const Type = secret ? 'SecureString' : 'String';
    try {
      const command = new PutParameterCommand({ Name: this.path + name, Value: value, Type, Overwrite: overwrite });
      await this.client.send(command, bounded());
    } catch (error) {
      if ((error as Error).name !== 'ParameterAlreadyExists')
        throw new Error(`the parameter ${this.path}${name} cannot be written (${causeOf(error, 'ssm:PutParameter')})`);
    }
  }
}

/** Reads a secret from the deployment's SSM path, or from Secrets Manager if its name is an ARN. */
export async function awsSecret(parameters: Parameters, name: string): Promise<string> {
  if (!name.startsWith('arn:')) {
    const found = await parameters.get(`secrets/${name}`);
    if (!found) throw new Error(`the secret "${name}" is not set; run "tocsin secret set ${name} --aws"`);
    return found.value;
  }
  const { GetSecretValueCommand, SecretsManagerClient } = await import('@aws-sdk/client-secrets-manager');
  const client = new SecretsManagerClient({ ...AWS_CLIENT_DEFAULTS, region: name.split(':')[3] });
  try {
    const { SecretString } = await client.send(new GetSecretValueCommand({ SecretId: name }), bounded(4 * SECOND));
    return SecretString ?? '';
  } catch (error) {
    throw new Error(`the secret ${name} cannot be read (${causeOf(error, 'secretsmanager:GetSecretValue')})`);
  } finally {
    client.destroy();
  }
}
