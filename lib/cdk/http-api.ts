import { CfnOutput, Validations } from 'aws-cdk-lib';
import {
  CfnApiMapping,
  DomainName,
  HttpApi,
  HttpRoute,
  HttpRouteKey,
  type ThrottleSettings,
} from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnRecordSet } from 'aws-cdk-lib/aws-route53';
import type { Construct } from 'constructs';
import type { AwsConfig, Config } from '../domain/config.ts';

/** API Gateway's default quota for a whole account. */
const ACCOUNT_BURST = 5000;

/** The API has no route yet: the function behind it must first be told the API's address. */
export function addHttpApi(scope: Construct, config: Config, aws: AwsConfig): HttpApi {
  const httpApi = new HttpApi(scope, 'HttpApi', { apiName: `tocsin-${config.name}`, createDefaultStage: false });
  const stage = httpApi.addStage('Stage', { autoDeploy: true, throttle: throttleFor(Object.keys(config.jobs).length) });
  if (aws.domain) {
    const mapping = { apiId: httpApi.apiId, stage: stage.stageName, domainName: addDomain(scope, aws.domain).name };
    new CfnApiMapping(scope, 'DomainMapping', mapping).node.addDependency(stage);
  }
  Validations.of(stage).acknowledge({
    id: 'AwsSolutions-APIG1',
    reason: 'Check-in URLs and signed links are secrets, and an access log would tempt someone to record them.',
  });
  return httpApi;
}

/** Spelled out from the API's id, because Moto cannot deploy a template that asks for its `ApiEndpoint`. */
export function urlOf({ apiId, stack }: HttpApi, { domain }: AwsConfig): string {
  return `https://${domain?.name ?? `${apiId}.execute-api.${stack.region}.${stack.urlSuffix}`}`;
}

export function routeAllTo(httpApi: HttpApi, handler: IFunction): void {
  const route = new HttpRoute(httpApi, 'Route', {
    httpApi,
    routeKey: HttpRouteKey.DEFAULT,
    integration: new HttpLambdaIntegration('Integration', handler),
  });
  Validations.of(route).acknowledge({
    id: 'AwsSolutions-APIG4',
    reason: 'The handler checks the ping key, token, session or signed link itself: jobs check in with plain curl.',
  });
}

/** Room for every job to start and end within one second, as they do at the top of the hour, and for people besides. */
function throttleFor(jobs: number): ThrottleSettings {
  const burstLimit = Math.min(100 + 2 * jobs, ACCOUNT_BURST);
  return { burstLimit, rateLimit: burstLimit / 2 };
}

function addDomain(
  scope: Construct,
  { name, certificateArn, hostedZoneId }: NonNullable<AwsConfig['domain']>,
): DomainName {
  const certificate = Certificate.fromCertificateArn(scope, 'Certificate', certificateArn);
  const domain = new DomainName(scope, 'Domain', { domainName: name, certificate });
  if (hostedZoneId) {
    const aliasTarget = { dnsName: domain.regionalDomainName, hostedZoneId: domain.regionalHostedZoneId };
    new CfnRecordSet(scope, 'Record', { hostedZoneId, name, type: 'A', aliasTarget });
  } else {
    new CfnOutput(scope, 'DomainTarget', { value: domain.regionalDomainName, description: `A CNAME for ${name}` });
  }
  return domain;
}
