-- Uses the open file as a person would, and prints what Neovim showed, as JSON.

local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), "timed out waiting for " .. what)
end

local function drive()
  local seen = { filetype = vim.bo.filetype }

  wait_for("a diagnostic", function()
    return #vim.diagnostic.get(0) > 0
  end)
  local found = vim.diagnostic.get(0)[1]
  local place = { found.lnum, found.col, found.end_lnum, found.end_col }
  seen.rule = found.code
  seen.underlined = vim.api.nvim_buf_get_text(0, place[1], place[2], place[3], place[4], {})

  vim.api.nvim_buf_set_text(0, place[1], place[2], place[3], place[4], { "%value" })
  wait_for("the fix to clear it", function()
    return #vim.diagnostic.get(0) == 0
  end)

  vim.o.hidden = true
  vim.cmd("LaneLens cfg")
  wait_for("the graph", function()
    return vim.api.nvim_buf_get_name(0):match("%.dot$") ~= nil
  end)
  seen.graph = vim.api.nvim_buf_get_lines(0, 0, 1, true)[1]
  return seen
end

local succeeded, result = pcall(drive)
if succeeded then
  io.stdout:write(vim.json.encode(result))
else
  io.stderr:write(result)
end
vim.cmd(succeeded and "quitall!" or "cquit!")
