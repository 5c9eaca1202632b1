/** What counts as a secret, and what stays readable. */
import assert from "node:assert/strict";
import { lintSource } from "@secretlint/core";
import { creator } from "@secretlint/secretlint-rule-preset-recommend";
import * as fc from "fast-check";
import { Known } from "../../plugins/policy/secrets/_known.ts";
import { boot } from "../support/boot.ts";
import { githubToken, KEY, KEY_LINES, noise, PEM } from "./support.ts";

function learn(root, path, content) {
  root.ws.write(path, content);
  return root.secrets.scan(root.ws.cwd);
}

async function knowing(env, patch = []) {
  const root = await boot({ patch });
  await learn(root, "shop_2024/.env", env);
  return root;
}

Deno.test("an env file's secrets are masked in each way of writing one", async () => {
  const [a, b, c, d, e, f, g, h] = [..."abcdefgh"].map((seed) => noise(seed, 12));
  const lines = [
    [`export A_TOKEN=${a}`, "export A_TOKEN=[secret A_TOKEN]"],
    [`B_SECRET = "${b} two" # a note`, 'B_SECRET = "[secret B_SECRET]" # a note'],
    [`c_password='${c}#"x'`, "c_password='[secret c_password]'"],
    [`D_KEY=${d}#tail # note`, "D_KEY=[secret D_KEY] # note"],
    [`# OLD_API_KEY=${e}`, "# OLD_API_KEY=[secret OLD_API_KEY]"],
    [`SIGNING_KEY="${f}\n${g}"`, 'SIGNING_KEY="[secret SIGNING_KEY]"'],
    [`BROKEN_KEY="${h}`, 'BROKEN_KEY="[secret BROKEN_KEY]'],
    [`STRIPE=${KEY}`, "STRIPE=[secret STRIPE]"],
    [`HOOK=https://chat.test/hooks/${noise("i")}`, "HOOK=https://chat.test/hooks/[secret HOOK]"],
    ["REDIS_URL=redis://:p@ss/w0rd!@cache:6379/0", "REDIS_URL=redis://:[secret REDIS_URL]@cache:6379/0"],
    ["MQ=amqp://u:one,two-9@mq/?from=a@b.test", "MQ=amqp://u:[secret MQ]@mq/?from=a@b.test"],
    ["DB=Server=db;User Id=sa;Password=Str0ng.Pw;", "DB=Server=db;User Id=sa;Password=[secret DB];"],
    ["ODBC=Pwd=First.Pw-1; Server=db;", "ODBC=Pwd=[secret ODBC]; Server=db;"],
    ["MAIL_PASS=naïve-clé-9", "MAIL_PASS=[secret MAIL_PASS]"],
  ];
  const [text, masked] = [0, 1].map((side) => lines.map((pair) => `${pair[side]}\n`).join(""));
  for (const convert of [(text) => text, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
    await using root = await knowing(convert(text));
    assert.equal(root.secrets.mask(convert(text)), convert(masked));
  }
  const utf16 = new Uint8Array(Uint16Array.from(`\ufeff${text}`, (unit) => unit.charCodeAt(0)).buffer);
  await using root = await knowing(utf16);
  assert.equal(root.secrets.mask(text), masked);
  assert.ok(!root.secrets.mask(new TextDecoder().decode(utf16)).replaceAll("\0", "").includes(KEY));
});

Deno.test("settings, references and a template's stand-ins stay readable", async () => {
  const text = `PORT=3000
NODE_ENV=production
TOKEN_TTL=86400000
MAX_TOKENS=100000
AUTH_ENABLED=true
AUTH_URL=https://login.example.com/oauth/authorize
KEYCLOAK_REALM=my-company-realm
SSL_KEY=./certs/server.key
GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/account.json
CLIENT_ID=${noise("id")}
JWT_PUBLIC_KEY=${noise("public")}
API_KEY=your-api-key-here
JWT_SECRET=changeme
STRIPE_KEY=sk_test_${"x".repeat(24)}
OTHER_TOKEN=<token>
COPY_TOKEN=\${OTHER_TOKEN}
EMPTY_SECRET=
NOTE_SECRET= # fill this in
CACHE=redis://localhost:6379/0
SITE=http://[::1]:80/a@b
PROXY=http://u:p@h:1
URL=postgres://app:\${DB_PASSWORD}@db/app
# Password: ask the administrator
`;
  await using root = await knowing(text);
  assert.equal(root.secrets.mask(text), text);
  await learn(root, ".env.example", "SESSION_SECRET=keyboard-cat-1");
  assert.equal(root.secrets.mask("keyboard-cat-1"), "keyboard-cat-1");
});

Deno.test("a common word is masked where it is set, and nowhere else", async () => {
  await using root = await knowing(
    "DB_PASSWORD=password\nURL=postgres://postgres:postgres@db/app\nSORT_KEY=created_at\nADMIN_PASS=shop_2024\nPIN=4821",
  );
  const code =
    'const password = await hash(body.password); import postgres from "postgres"; // created_at shop_2024 4821';
  assert.equal(root.secrets.mask(code), code);
  assert.equal(
    root.secrets.mask('DB_PASSWORD=password {"DB_PASSWORD": "password"} postgres://postgres:postgres@db PIN=4821'),
    'DB_PASSWORD=[secret DB_PASSWORD] {"DB_PASSWORD": "[secret DB_PASSWORD]"} postgres://postgres:[secret URL]@db ' +
      "PIN=[secret PIN]",
  );
});

Deno.test("a value is masked as JSON and URLs escape it, and where it was clipped", async () => {
  const value = `p@ss "wörd"/${noise("v", 12)}&+`;
  await using root = await knowing(`A_SECRET='${value}'\nDB=mysql://u:s3cr%40t%2Fx9@h/db`);
  const mask = (text) => root.secrets.mask(text).replace(/#\d/, "");
  assert.equal(mask(JSON.stringify({ value })), '{"value":"[secret A_SECRET]"}');
  assert.equal(mask(JSON.stringify(JSON.stringify(value))), '"\\"[secret A_SECRET]\\""');
  assert.equal(
    mask(`?a=${encodeURIComponent(value)}&${new URLSearchParams({ b: value })}`),
    "?a=[secret A_SECRET]&b=[secret A_SECRET]",
  );
  assert.equal(mask("login failed for s3cr@t/x9"), "login failed for [secret DB]");
  assert.equal(mask(`a ${value.slice(0, 20)}… b …${value.slice(13)} c`), "a [secret A_SECRET]… b …[secret A_SECRET] c");
});

Deno.test("the head or tail that a command leaves of a value is masked, but not a text that only starts alike", async () => {
  const header = "eyJ" + noise("header", 30);
  await using root = await knowing(`API_KEY=${KEY}\nJWT_TOKEN=${header}.eyJ${noise(1)}\nKEYS=${noise(2)},${noise(3)}`);
  assert.equal(root.secrets.mask(`${KEY.slice(0, 24)}\n`), "[secret API_KEY]\n");
  assert.equal(root.secrets.mask(KEY.slice(8)), "[secret API_KEY]");
  assert.equal(root.secrets.mask(noise(3)), "[secret KEYS]");
  assert.equal(root.secrets.mask(`${header}.eyJ${noise(4)}`), `${header}.eyJ${noise(4)}`);
});

Deno.test("secrets that overlap or contain each other leave nothing over, and masking twice changes nothing", async () => {
  await using root = await knowing(`A_KEY=${KEY.slice(0, 20)}\nB_KEY=${KEY.slice(10)}\nC_KEY=${KEY.slice(0, 12)}`);
  const once = root.secrets.mask(`<${KEY}> ${githubToken(1)} ${githubToken(2)} ${githubToken(1)}`);
  assert.equal(once, "<[secret A_KEY]> [secret GITHUB_TOKEN] [secret GITHUB_TOKEN#2] [secret GITHUB_TOKEN]");
  assert.equal(root.secrets.mask(once), once);
});

Deno.test("vendors' tokens are masked, as secretlint finds them", async () => {
  const hex = (length) => noise(length, length, "0123456789abcdef");
  const tokens = [
    ...[["ghp_", 36], ["github_pat_", 82], ["glpat-", 20], ["npm_", 36], ["gsk_", 52], ["lin_api_", 40], [
      "shpat_",
      32,
    ]],
    ...[["sk_live_", 24], ["hvs.", 95], ["vcp_", 24], ["dckr_pat_", 27], ["figd_", 40], ["glc_", 40]],
    ...[["xoxb-1234567890-1234567890-", 24], ["ntn_12345678901", 35], [`SG.${noise(1, 22)}.`, 43]],
    ...[[`tskey-auth-${noise(2, 12)}-`, 32], [`sk-proj-${noise(3, 74)}T3Blbk` + "FJ", 74]],
  ].map(([start, length]) => start + noise(start, length)).concat(
    `sk-ant-api03-${noise(4, 93)}AA`,
    `hf_${noise(5, 34, "abcdefghijkLMNOPQ")}`,
    `dapi${hex(32)}`,
    `cfut_${noise(6, 40)}${hex(8)}`,
    `glsa_${noise(7)}_${hex(8)}`,
    PEM,
  );
  await using root = await boot();
  const config = { rules: [{ id: "preset", rule: creator }] };
  for (const token of tokens) {
    const source = { content: `x = "${token}";`, filePath: "a.txt", contentType: "text" };
    assert.ok((await lintSource({ source, options: { config } })).messages.length, `secretlint knows ${token}`);
    assert.match(root.secrets.mask(source.content), /^x = "\[secret [A-Z_]+\]";$/);
  }
});

Deno.test("a shape is found after an escape or a colour, in a URL, and under a telling name", async () => {
  await using root = await boot();
  for (const before of ["\\n", "%3D", "\x1b[1;32m", "token_"]) {
    assert.equal(root.secrets.mask(before + githubToken(1)), `${before}[secret GITHUB_TOKEN]`);
  }
  assert.equal(root.secrets.mask("AKIA" + noise(1, 16, "ABCDEFG234567")), "[secret AWS_ACCESS_KEY_ID]");
  assert.equal(root.secrets.mask("amqp://bob:s3cret-Pw@mq/"), "amqp://bob:[secret URL_PASSWORD]@mq/");
  assert.equal(root.secrets.mask(`a/b.txt:3:ACME_TOKEN="${KEY}"`), 'a/b.txt:3:ACME_TOKEN="[secret ACME_TOKEN]"');
  const code = `task-${noise(1, 40)} AKIAIOSFODNN7${"EXAMPLE"} https://user:password@host http://a:\${pw}@b ghp_${
    "x".repeat(36)
  }
    const HEADER = "-----BEGIN PRIVATE KEY-----"; parsePrivateKeyFromPemString(pem); "-----END PRIVATE KEY-----"
    CACHE_KEY=getCacheKeyForTheUser sha512-${noise(2, 86)}== ${crypto.randomUUID()}`;
  assert.equal(root.secrets.mask(code), code);
});

Deno.test("a private key is masked when it is cut short, numbered, escaped or in a diff", async () => {
  await using root = await boot();
  const lines = PEM.split("\n");
  assert.equal(root.secrets.mask(`${lines.slice(0, 4).join("\n")}\nend`), "[secret PRIVATE_KEY]\nend");
  assert.equal(
    root.secrets.mask(lines.map((line, at) => `  ${at}\t${line}`).join("\n")),
    "  0\t[secret PRIVATE_KEY]",
  );
  assert.equal(root.secrets.mask(lines.map((line) => `+${line}`).join("\r\n")), "+[secret PRIVATE_KEY]");
  assert.equal(root.secrets.mask(JSON.stringify({ key: `${PEM}\n` })), '{"key":"[secret PRIVATE_KEY]\\n"}');
  const found = root.secrets.mask(
    lines.toSpliced(-1, 0, "Qk8=").map((line) => `keys/staging/server.pem: ${line}`).join("\n"),
  );
  assert.deepEqual(
    new Set(found.replace(/#\d+/g, "").split("\n")),
    new Set(["keys/staging/server.pem: [secret PRIVATE_KEY]"]),
  );
  const certificate = `-----BEGIN CERTIFICATE-----\n${noise("c", 64)}\n-----END CERTIFICATE-----`;
  assert.equal(root.secrets.mask(`${PEM}\n${certificate}`), `[secret PRIVATE_KEY]\n${certificate}`);
  await learn(root, ".env", `TLS_KEY="${PEM}"`);
  assert.equal(root.secrets.mask(`7: ${KEY_LINES[5]}`), "7: [secret TLS_KEY]");
});

Deno.test("the row's lists add names and take them off", async () => {
  const patch = [{ id: "secrets", config: { hide: ["ACME_*"], reveal: ["DEMO_KEY", "GITHUB_TOKEN"] } }];
  const text = `DEMO_KEY=${KEY} ${githubToken(1)} [secret DEMO_KEY]`;
  await using root = await knowing(`ACME_LOGIN=bob@acme.test\nDEMO_KEY=${KEY}`, patch);
  assert.equal(root.secrets.mask(`bob@acme.test ${text}`), `[secret ACME_LOGIN] ${text}`);
  assert.deepEqual(root.secrets.placeholdersIn(`${text} [secret NAME] [secret ACME_LOGIN]`), ["[secret ACME_LOGIN]"]);
});

Deno.test("a stream is masked as the whole text is, wherever its chunks end", async () => {
  await using root = await knowing(`API_KEY=${KEY}\nDB_PASSWORD=postgres`);
  const piece = fc.constantFrom(
    KEY,
    PEM,
    githubToken(1),
    githubToken(2),
    "DB_PASSWORD=postgres",
    "😀",
    "a b\n".repeat(20_000),
  );
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 50 }), fc.integer({ min: 1, max: 300_000 })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(fc.array(piece, { minLength: 20, maxLength: 60 }), sizes, (pieces, sizes) => {
      const text = pieces.join(" ");
      const masker = root.secrets.masker();
      let streamed = "";
      for (let at = 0, turn = 0; at < text.length; turn++) {
        const size = sizes[turn % sizes.length];
        streamed += masker.push(text.slice(at, at + size));
        at += size;
      }
      assert.ok(streamed + masker.flush() === root.secrets.mask(text));
    }),
    { seed: 1, numRuns: 30 },
  );
  // Every place at which a batch can end, within a run of secrets.
  for (let shift = 0; shift <= KEY.length; shift++) {
    const masker = root.secrets.masker();
    const streamed = masker.push(" ".repeat(shift) + `${KEY} `.repeat(9000) + " ".repeat(shift)) + masker.flush();
    assert.ok(streamed.trim() === "[secret API_KEY] ".repeat(9000).trim());
  }
});

Deno.test("tens of thousands of passwords that are plain words are each masked where they are set", () => {
  const known = new Known({ isHidden: () => false, isRevealed: () => false });
  const lines = Array.from({ length: 33_000 }, (_, index) => `A${index}_PASSWORD=admin`);
  known.addEnvFile(".env", new TextEncoder().encode(lines.join("\n")));
  assert.deepEqual(known.find("admin A32999_PASSWORD=admin"), [{ start: 22, end: 27, name: "A32999_PASSWORD" }]);
});
