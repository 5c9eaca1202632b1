/** The scripted model of `deno task demo --web`. Whatever it is told, it plays its next scene. */

interface Reply {
  reasoning?: string;
  text?: string;
  calls?: Record<string, object>;
}

interface WireMessage {
  role: string;
  content: unknown;
}

export const README = "# Notes\n\nField notes on joinery.\n\nThere are a few dozen notes, in `notes/`.\n";
const WORD_MS = 12;

/** Each step is given the last tool result. */
function steps(program: string): ((result: string) => Reply)[] {
  const todos = (...statuses: string[]) => ({
    todos: ["Correct the README", "Check the count from a shell"].map((content, at) => ({
      content,
      status: statuses[at],
    })),
  });
  return [
    () => ({
      reasoning:
        "Reading hundreds of files into the conversation would fill it. A program can count them where they are.",
      calls: { run_code: { description: "Count the words in every Markdown file", code: program } },
    }),
    (result) => {
      const { files, total, longest } = JSON.parse(result);
      return {
        text:
          `**${files} files** hold **${total.toLocaleString("en")} words**. The longest is \`${longest.path}\`, with ` +
          `${longest.words}.\n\nI am a scripted model. Send anything, and I will edit a file and ask for an approval.`,
      };
    },
    () => ({ calls: { todo_write: todos("in_progress", "pending"), read: { file_path: "README.md" } } }),
    () => ({
      text: "The README's count is out of date.",
      calls: { edit: { file_path: "README.md", old_string: "a few dozen notes", new_string: "300 notes" } },
    }),
    () => ({ calls: { todo_write: todos("completed", "in_progress"), bash: { command: "ls notes | wc -l" } } }),
    (result) => ({
      text: `${/^\d+$/.test(result.trim()) ? `The shell counts ${result.trim()} too.` : "The command did not run."} ` +
        "That ends my script. Some things to try:\n\n" +
        "- **Trajectory**, above, shows exactly what I was sent at each step.\n" +
        "- **Settings → Plugins** shows the live plugin tree.\n" +
        "- Type `/` for commands and `@` for files.",
    }),
  ];
}

/** Token counts are estimates: four bytes to a token, and cached as far as the request repeats the one before. */
export function tour(program: string): (request: Request) => Promise<Response> {
  const script = steps(program);
  let before = "";
  return async (request) => {
    if (request.method === "GET") return Response.json({ data: [] }); // The picker asks for the models.
    const { tools, messages } = await request.json() as { tools?: object; messages: WireMessage[] };
    if (!tools) return stream({ text: "Count the words in the notes" }); // A title or a summary.
    const step = script[messages.filter(({ role }) => role === "assistant").length];
    const result = String(messages.findLast(({ role }) => role === "tool")?.content);
    const reply = await Promise.try(() => step(result)).catch(() => ({
      text: "Start a new session to see my script again.",
    }));
    const sent = JSON.stringify([tools, messages]);
    let same = 0;
    while (same < sent.length && sent[same] === before[same]) same++;
    before = sent;
    return stream(reply, {
      prompt_tokens: sent.length >> 2,
      completion_tokens: JSON.stringify(reply).length >> 2,
      prompt_tokens_details: { cached_tokens: same >> 2 },
    });
  };
}

function stream({ reasoning = "", text = "", calls = {} }: Reply, usage?: object): Response {
  const words = (field: string, said: string) => said.match(/\S+\s*/g)?.map((word) => ({ [field]: word })) ?? [];
  const toolCalls = Object.entries(calls).map(([name, args], index) => ({
    tool_calls: [{
      index,
      id: crypto.randomUUID(),
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }],
  }));
  async function* lines(): AsyncIterable<string> {
    for (const delta of [...words("reasoning_content", reasoning), ...words("content", text), ...toolCalls]) {
      await new Promise((resolve) => setTimeout(resolve, WORD_MS));
      yield `data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`;
    }
    const last = { choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage };
    yield `data: ${JSON.stringify(last)}\n\ndata: [DONE]\n\n`;
  }
  const body = ReadableStream.from(lines()).pipeThrough(new TextEncoderStream());
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
