import { cloudwatch } from './cloudwatch.ts';
import { http } from './http.ts';
import { prometheus } from './prometheus.ts';
import type { Provider } from './provider.ts';

export const PROVIDERS: Provider[] = [prometheus, cloudwatch, http];
