/** The user's own settings for npm. A project's `.npmrc` is not read: it could send their tokens anywhere. */
import { unlessMissing } from "../../../lib/files/mod.ts";
import { locate, userHome } from "../../../lib/settings/mod.ts";
import { invalid } from "./_tree.ts";

const PUBLIC_REGISTRY = "https://registry.npmjs.org/";

export interface NpmSettings {
  /** It ends in a slash. */
  registryOf(name: string): URL;
  /** The `Authorization` header for the longest matching `//host/path/` in the file. */
  authorizationFor(url: URL): string | undefined;
  file: string;
}

export function npmSettings(): NpmSettings {
  const file = locate(Deno.cwd(), fromEnvironment("userconfig") ?? `${userHome()}/.npmrc`);
  const written = parse(unlessMissing(() => Deno.readTextFileSync(file)) ?? "");
  const setting = (key: string): string | undefined =>
    fromEnvironment(key) ?? written.get(key)?.replace(/\$\{(\w+)(\?)?\}/g, (_, name, isOptional) => {
      const value = Deno.env.get(name);
      if (value === undefined && !isOptional) throw invalid(`${file} uses the variable ${name}, which is not set.`);
      return value ?? "";
    });

  function registryOf(name: string): URL {
    const scoped = name.startsWith("@") ? setting(`${name.split("/")[0]}:registry`) : undefined;
    const given = scoped ?? setting("registry") ?? PUBLIC_REGISTRY;
    const url = URL.parse(given.replace(/\/*$/, "/"));
    if (url && /^https?:$/.test(url.protocol)) return url;
    throw invalid(`The registry "${given}" is no http or https URL; see npm_config_registry and ${file}.`);
  }

  function authorizationFor({ host, pathname }: URL): string | undefined {
    for (let place = `//${host}${pathname}`; place.length > 2; place = place.replace(/([^/]+|\/)$/, "")) {
      const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"]
        .map((key) => setting(`${place}:${key}`));
      if (token) return `Bearer ${token}`;
      if (pair) return `Basic ${pair}`;
      if (user && password) return `Basic ${btoa(`${user}:${atob(password)}`)}`;
    }
  }
  return { registryOf, authorizationFor, file };
}

function fromEnvironment(key: string): string | undefined {
  const name = `npm_config_${key}`;
  return Deno.env.get(name) || Deno.env.get(name.toUpperCase()) || undefined;
}

function parse(text: string): Map<string, string> {
  const settings = new Map<string, string>();
  for (const line of text.split(/[\r\n]+/)) {
    const [, key, quoted, bare] = /^\s*([^;#=\s][^=]*?)\s*=\s*(?:["'](.*?)["']|([^;#]*?))\s*([;#].*)?$/.exec(line) ??
      [];
    if (key) settings.set(key, quoted ?? bare);
  }
  return settings;
}
