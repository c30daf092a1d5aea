import middy from '@middy/core';
import { handle, type LambdaContext, type LambdaEvent } from 'hono/aws-lambda';
import { createApp } from '../lib/api/app.ts';
import { onFirstUse } from '../lib/runtime/lambda.ts';

const api = onFirstUse(import.meta.dirname, (runtime) => handle(createApp(runtime)));

export const handler = middy(async (event: LambdaEvent, context: LambdaContext) => (await api())(event, context));
