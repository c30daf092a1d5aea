import { ACCOUNT } from './support.ts';

/** What IAM would be asked about an AWS request, and what a policy would answer. */

const IN_A_TRANSACTION = {
  Put: 'PutItem',
  Update: 'UpdateItem',
  Delete: 'DeleteItem',
  ConditionCheck: 'ConditionCheckItem',
};

/** A table goes by its logical id here, and so its ARN is `<id>.Arn`. */
function dynamodb(operation, input) {
  const on = (action, { TableName, IndexName }) => ({
    action,
    resource: `${TableName}.Arn${IndexName ? `/index/${IndexName}` : ''}`,
  });
  if (input.RequestItems) return Object.keys(input.RequestItems).map((TableName) => on(operation, { TableName }));
  if (!input.TransactItems) return [on(operation, input)];
  return input.TransactItems.flatMap(Object.entries).map(([kind, write]) => on(IN_A_TRANSACTION[kind], write));
}

function ses({ url }, input, region) {
  const identity = (name) => `arn:aws:ses:${region}:${ACCOUNT}:identity/${decodeURIComponent(name)}`;
  const [, , , what, name] = url.split('/');
  const call = {
    'outbound-emails': () => ({ action: 'SendEmail', resource: identity(input.FromEmailAddress) }),
    identities: () => ({ action: 'GetEmailIdentity', resource: identity(name) }),
    account: () => ({ action: 'GetAccount', resource: '*' }),
  };
  return [call[what]()];
}

export function signerOf({ headers }) {
  const [, caller, region, service] = /Credential=([^/]+)\/\d+\/([^/]+)\/([^/]+)\//.exec(headers.authorization);
  return { caller, region, service };
}

/** Each `{ action, resource }` that the request needs, with the values of its condition keys as `context`. */
export function needsOf(request) {
  const { region, service } = signerOf(request);
  const { body, headers } = request;
  const input = body.startsWith('{') ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
  const action = headers['x-amz-target']?.split('.').at(-1) ?? input.Action;
  const needs = {
    dynamodb: () => dynamodb(action, input),
    ses: () => ses(request, input, region),
    ssm: () => [
      {
        action,
        resource: `arn:aws:ssm:${region}:${ACCOUNT}:parameter${input.Name}`,
        context: { 'ssm:Overwrite': String(input.Overwrite) },
      },
    ],
  }[service]?.() ?? [{ action, resource: input.SecretId ?? input.RoleArn ?? input.TopicArn ?? '*' }];
  return needs.map((need) => ({
    ...need,
    action: `${service === 'monitoring' ? 'cloudwatch' : service}:${need.action}`,
  }));
}

/** Whether one row of a policy allows this. A condition that it does not know allows nothing. */
export function allows({ action, resource, Condition = {} }, need) {
  const pattern = resource
    .replace(/[.+^$()[\]{}|\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  const holds = ([operator, keys]) =>
    operator === 'StringNotEquals' && Object.entries(keys).every(([key, value]) => need.context?.[key] !== value);
  return (
    action === need.action && new RegExp(`^${pattern}$`).test(need.resource) && Object.entries(Condition).every(holds)
  );
}
