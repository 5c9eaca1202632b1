# tenon --patch examples/echo_model/tenon.patch.yml --model echo/loud "hello"
- insert:
    - id: llm-echo
      name: ./echo_model.ts
      permissions: inherit # a stream cannot cross a process
