/** Small views that several plugins use. */
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { inert } from "tenon";
import { type Block, isPdf } from "../../../core/llm/mod.ts";
import { type DiffLine, type FileDiff, tally } from "../../../history/transcript/mod.ts";
import { Highlighted, useHighlightedDiff } from "./highlight.tsx";
import type { Host } from "./host.tsx";

const ICONS = {
  archive: "M3 4h18v4H3zM5 8v12h14V8M10 12h4",
  bad: "M17 14V3M17 14l-4 7a3 3 0 0 1-3-3v-4H4.5a1.5 1.5 0 0 1-1.5-2l2-7.5A2 2 0 0 1 7 3h14v11z",
  check: "M5 12.5l4.5 4.5L19 7",
  chevron: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  folder: "M3 5h6l2 3h10v11H3z",
  fork: "M6 3v12M6 15a3 3 0 1 0 .01 0M18 3a3 3 0 1 0 .01 0M18 9a9 9 0 0 1-9 9",
  globe: "M12 3a9 9 0 1 0 .01 0M3 12h18M12 3c-5 5-5 13 0 18c5-5 5-13 0-18",
  good: "M7 10v11M7 10l4-7a3 3 0 0 1 3 3v4h5.5a1.5 1.5 0 0 1 1.5 2l-2 7.5a2 2 0 0 1-2 1.5H3V10z",
  image: "M4 4h16v16H4zM4 17l5-5 7 8M15 9h.01",
  menu: "M4 7h16M4 12h16M4 17h16",
  plus: "M12 5v14M5 12h14",
  search: "M11 4a7 7 0 1 0 .01 0M16 16l5 5",
  send: "M12 19V5M6 11l6-6 6 6",
  settings: "M4 7h10M18 7h2M4 17h2M10 17h10M16 5v4M8 15v4",
  slash: "M15 4L9 20",
  stop: "M7 7h10v10H7z",
  terminal: "M5 7l5 5-5 5M13 18h6",
  tool: "M4 5h16v5h-5v9H9v-9H4z",
};

export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
      <path d="M2 3h20v6h-6v6H8V9H2z" />
      <path opacity=".45" d="M2 11h4v6h12v-6h4v10H2z" />
    </svg>
  );
}

interface ButtonProps {
  icon: IconName;
  label: string;
  pressed?: boolean;
  onClick(): unknown;
}

export function IconButton({ icon, label, pressed, onClick }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={label}
      aria-pressed={pressed}
      onClick={() => onClick()}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : "Copy"} onClick={copy} />;
}

interface FoldProps {
  summary: ComponentChildren;
  children: ComponentChildren;
  /** Until the person decides otherwise. */
  open?: boolean;
  class?: string;
}

/** What is folded away is not rendered. */
export function Fold({ summary, children, open = false, class: name = "" }: FoldProps): VNode {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? open;
  return (
    <div class={`fold ${name}`}>
      <button type="button" class="fold-head" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        {summary}
        <Icon name="chevron" />
      </button>
      {isOpen && <div class="fold-body">{children}</div>}
    </div>
  );
}

/** Text as it is, with control characters shown as symbols. `language` is a name or a path. */
export function Code({ text, language }: { text: string; language?: string }): VNode {
  return <pre class="code" tabIndex={0}><Highlighted text={text} language={language} /></pre>;
}

export function Diff({ lines, path }: { lines: readonly DiffLine[]; path?: string }): VNode {
  const texts = useHighlightedDiff(lines, path);
  return (
    <pre class="code diff" tabIndex={0}>
      {lines.map(({ kind, number }, index) => ( <div key={index} class={kind} data-line={number}>
          {kind === "added" ? "+ " : kind === "removed" ? "- " : "  "}{texts[index]}
        </div>
      ))}
    </pre>
  );
}

export function Tally({ lines }: { lines: readonly DiffLine[] }): VNode | null {
  const { added, removed } = tally(lines);
  if (lines.length === 0) return null;
  return (
    <span class="stat">
      <ins>+{added}</ins> <del>−{removed}</del>
    </span>
  );
}

/** Files are shown unfolded while they are this few and this short. */
const [OPEN_FILES, OPEN_LINES] = [3, 40];

export function FileDiffs({ files }: { files: readonly FileDiff[] }): VNode {
  return (
    <div class="files">
      {files.map(({ path, status, lines }, index) => {
        const summary = (
          <>
            <span class="subject">{inert(path)}</span>
            {status && <span class="badge">{status}</span>}
            <Tally lines={lines} />
          </>
        );
        return (
          <Fold
            key={index}
            class="inner"
            summary={summary}
            open={files.length <= OPEN_FILES && lines.length <= OPEN_LINES}
          >
            {lines.length > 0 && <Diff lines={lines} path={path} />}
          </Fold>
        );
      })}
    </div>
  );
}

export function Images({ host, content }: { host: Host; content: readonly Block[] }): VNode | null {
  const images = content.filter((block) => block.type === "image").map(({ attachment }) => {
    const { id, name, width, height } = attachment;
    const url = host.url(`images/${id}`);
    return isPdf(attachment)
      ? <a key={id} href={url} download={name ?? "document.pdf"}>{inert(name ?? "PDF")}</a>
      : <img key={id} src={url} alt={name ?? "Attached image"} width={width} height={height} />;
  });
  return images.length ? <div class="images">{images}</div> : null;
}

/** A row of the dock. */
export function Line({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <>
      <b>{label}</b>
      <span class="subject">{children}</span>
    </>
  );
}

export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}
