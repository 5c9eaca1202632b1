# Use it with: tenon web --patch examples/tool_card/tenon.patch.yml
- insert:
    - id: tool-card
      name: ./tool_card.ts
      permissions: inherit # Code in the page can approve tool calls, so only a trusted row may add any.
