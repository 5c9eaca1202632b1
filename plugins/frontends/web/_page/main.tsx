/// <reference lib="dom" />
/** The page is a second plugin tree on the same kernel as the host's. */
import { render } from "preact";
import { createRoot } from "tenon";
import * as asks from "./asks.tsx";
import * as cards from "./cards.tsx";
import * as changes from "./changes.tsx";
import * as chat from "./chat.tsx";
import * as composer from "./composer.tsx";
import * as dock from "./dock.tsx";
import * as guests from "./guests.tsx";
import * as help from "./help.tsx";
import * as host from "./host.tsx";
import * as keys from "./keys.tsx";
import * as layout from "./layout.tsx";
import * as markdown from "./markdown.tsx";
import * as messages from "./messages.tsx";
import * as pluginTree from "./plugin_tree.tsx";
import * as settings from "./settings.tsx";
import * as sidebar from "./sidebar.tsx";
import * as slots from "./slots.tsx";
import * as trajectory from "./trajectory.tsx";

const root = createRoot();
for (
  const plugin of [
    slots,
    host,
    layout,
    markdown,
    sidebar,
    chat,
    cards,
    composer,
    messages,
    help,
    keys,
    changes,
    asks,
    dock,
    trajectory,
    settings,
    pluginTree,
  ]
) {
  root.plugin(plugin).then(undefined, console.error);
}
await root.settled();
root.plugin(guests);
render(<root.slots.Slot name="root" />, document.body);
