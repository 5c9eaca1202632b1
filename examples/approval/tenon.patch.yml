- insert:
    - id: approval-list
      name: ./approval.ts
      config: { block: [bash], ask: [write, edit] }
