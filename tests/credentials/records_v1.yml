A_KEY: sk-plain
mcp/oauth/0f3c6f4b1f0b4c5e9d7a2b8c6e1d3f5a: '{"version":1,"secrets":{"MCP_ACCESS_TOKEN":"at-7Qx2-Lm90-aa31","MCP_REFRESH_TOKEN":"rt-7Qx2-Lm90-bb42"},"wanted":{"scope":"read"},"grant":{"issuer":"https://id.example.com","resource":"https://mcp.example.com/mcp","client":{"client_id":"tenon","token_endpoint_auth_method":"none"}},"refreshAt":1799000000000}'
mcp/input/9a1d3f5a0f3c6f4b1f0b4c5e9d7a2b8c: '{"version":1,"secrets":{},"value":"eu-west-somewhere"}'
