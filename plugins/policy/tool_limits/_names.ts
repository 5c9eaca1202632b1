/** What Claude Code, OpenCode and Copilot call each of Tenon's tools, or a set that holds it. All in lowercase. */
import { matchesWildcard } from "../../../lib/wildcard/mod.ts";

const READ = ["read", "view", "readfile", "notebookread", "read/readfile", "search/readfile"];
const SEARCH = ["search", "codebase", "search/codebase"];
const CHANGE = ["editfiles", "edit/editfiles", "patch", "apply_patch"];
const SHELL = ["bash", "powershell", "shell", "execute", "runcommands", "runinterminal", "execute/runinterminal"];
const DELEGATE = ["agent", "task", "runsubagent", "agent/runsubagent", "custom-agent"];

const NAMES: readonly [RegExp, readonly string[]][] = [
  [/^read(_image)?$/, [...READ, ...SEARCH]],
  [/^glob$/, [...SEARCH, "ls", "list", "filesearch", "search/filesearch", "listdirectory", "search/listdirectory"]],
  [/^grep$/, [...SEARCH, "textsearch", "search/textsearch"]],
  [/^lsp$/, ["usages", "search/usages", "problems", "read/problems"]],
  [/^edit$/, [...CHANGE, "multiedit", "notebookedit"]],
  [/^write$/, [...CHANGE, "createfile", "edit/createfile"]],
  [/^(bash|terminal_\w+)$/, SHELL],
  [/^job_\w+$/, [...SHELL, "bashoutput", "killshell", "killbash", "taskoutput", "taskstop"]],
  [/^web_fetch$/, ["webfetch", "fetch", "web", "web/fetch"]],
  [/^web_search$/, ["websearch", "web"]],
  [/^(subagent|workflow|send_message|interrupt_agent|list_agents)$/, DELEGATE],
  [/^todo_write$/, ["todowrite", "todoread", "todo", "todos", "taskcreate", "taskupdate", "tasklist", "taskget"]],
  [/^skill$/, ["slashcommand"]],
  [/^ask_user_question$/, ["askuserquestion", "question", "vscode/askquestions"]],
  [/^exit_plan_mode$/, ["exitplanmode"]],
];

export function isAbout(written: string, tool: string): boolean {
  return namesOf(tool).some((name) => matchesWildcard(written.toLowerCase(), name));
}

function namesOf(tool: string): string[] {
  const own = tool.toLowerCase();
  const [, server, name] = /^mcp__(.+?)__(.+)$/.exec(own) ?? [];
  if (server) return [own, `mcp__${server}`, `${server}_${name}`, `${server}/${name}`, server];
  return [own, ...NAMES.find(([tools]) => tools.test(own))?.[1] ?? []];
}
