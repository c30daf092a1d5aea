/** What a plugin is handed. It loads only if there is a plugin, since it holds the whole of zod. */
export * as z from 'zod';
export { request } from '../io/http.ts';
export { secretRef } from '../io/settings.ts';
export { ProviderError } from '../providers/provider.ts';
