/** A person and a browser, for the tests in which a server needs one. */

/** Answers each question with the next of `replies`: a label, other text, nothing, or a function that gives one. */
export function answering(ctx, replies) {
  const asked = [];
  ctx.userQuestions.registerProvider({
    async ask({ questions }) {
      const answers = [];
      for (const question of questions) {
        asked.push(question);
        const next = replies.shift();
        const reply = typeof next === "function" ? await next(question) : next;
        const isLabel = question.options?.some(({ label }) => label === reply);
        answers.push({ id: question.id, selected: isLabel ? [reply] : [], custom: isLabel ? undefined : reply });
      }
      return answers;
    },
  });
  return asked;
}

/** Writes a browser that only notes its address in `opened`, and gives a PATH that starts with it. */
export function browserIn(ws, path) {
  for (const name of ["xdg-open", "open"]) {
    ws.write(`${ws.user}/bin/${name}`, `#!/bin/sh\nprintf '%s\\n' "$1" >> '${ws.user}/opened'\n`, { mode: 0o755 });
  }
  return `${ws.user}/bin:${path}`;
}

/** The same for this process, until it is disposed. */
export function browser(ws) {
  const path = Deno.env.get("PATH");
  Deno.env.set("PATH", browserIn(ws, path));
  return {
    opened: () => Deno.readTextFile(`${ws.user}/opened`).then((text) => text.trim().split("\n"), () => undefined),
    [Symbol.dispose]: () => Deno.env.set("PATH", path),
  };
}

/** Consents on a sign-in page, and gives the address that it sends the browser back to. */
export async function consent({ url }) {
  const response = await fetch(url, { redirect: "manual" });
  await response.body?.cancel();
  return response.headers.get("location");
}
