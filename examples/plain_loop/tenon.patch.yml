- id: agent-loop
  disabled: true
- insert:
    - id: plain-loop
      name: ./plain_loop.ts
      permissions: inherit
