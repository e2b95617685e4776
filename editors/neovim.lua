-- LaneLens for Neovim 0.11 or newer. Copy this file to ~/.config/nvim/plugin/lanelens.lua.

-- Left to itself, Neovim takes many .ll files for Lex.
vim.filetype.add({ extension = { ll = "llvm" } })

vim.lsp.config("lanelens", {
  cmd = { "lanelens", "serve" },
  filetypes = { "llvm" },
  root_markers = { "lanelens.toml", ".git" },
  on_attach = function(client, buffer)
    -- :LaneLens lanes opens a graph of the function under the cursor as DOT,
    -- and :LaneLens! registers opens a report.
    vim.api.nvim_buf_create_user_command(buffer, "LaneLens", function(command)
      local cursor = vim.lsp.util.make_position_params(0, client.offset_encoding)
      local request = { uri = cursor.textDocument.uri, position = cursor.position }
      request[command.bang and "report" or "kind"] = command.args
      client:exec_cmd({ title = "LaneLens", command = "lanelens.show", arguments = { request } })
    end, { nargs = 1, bang = true })
  end,
})
vim.lsp.enable("lanelens")
