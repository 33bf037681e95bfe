-- Runs one of the harness's works under sysbench. With --db-ps-mode=disable, sysbench itself
-- writes the parameters into the text.

sysbench.cmdline.options = {
   statements = {"One transaction's statements, with semicolons between", ""},
   first = {"No id from here on has been used", "0"},
   table_size = {"The number of rows to choose from", 2},
   many_rows = {"Whether a SELECT may return more than one row", false},
   reconnects = {"Whether each transaction logs in anew", false},
}

local driver, connection, id
local steps, values = {}, {}

local function connect()
   connection, steps = driver:connect(), {}
   for sql in sysbench.opt.statements:gmatch("[^;]+") do
      local step = {sql = sql, names = {}, parameters = {}}
      step.reads = not sysbench.opt.many_rows and sql:find("^SELECT")
      for name in sql:gmatch(":(%w+)") do
         table.insert(step.names, name)
      end
      -- Drivers send BEGIN and COMMIT as text.
      if #step.names > 0 then
         step.statement = connection:prepare((sql:gsub(":%w+", "?")))
         for i = 1, #step.names do
            step.parameters[i] = step.statement:bind_create(sysbench.sql.type.BIGINT)
         end
         step.statement:bind_param(unpack(step.parameters))
      end
      table.insert(steps, step)
   end
end

local function disconnect()
   for _, step in ipairs(steps) do
      if step.statement then
         step.statement:close()
      end
   end
   connection:disconnect()
end

function thread_init()
   driver, id = sysbench.sql.driver(), tonumber(sysbench.opt.first) + sysbench.tid
   if not sysbench.opt.reconnects then
      connect()
   end
end

function thread_done()
   if not sysbench.opt.reconnects then
      disconnect()
   end
end

local function draw()
   local rows = sysbench.opt.table_size
   local a = sysbench.rand.uniform(1, rows)
   local b = (a + sysbench.rand.uniform(0, rows - 2)) % rows + 1
   id = id + sysbench.opt.threads
   values.id, values.code, values.key, values.low, values.high = id, id * 3 + 1, a, math.min(a, b), math.max(a, b)
   values.either, values.shape = values.either == id - sysbench.opt.threads and a or id, sysbench.rand.uniform(1, 1000)
end

local function transact()
   draw()
   for _, step in ipairs(steps) do
      if step.statement then
         for i, name in ipairs(step.names) do
            step.parameters[i]:set(values[name] or sysbench.rand.uniform(1, sysbench.opt.table_size)) -- key1, key2 and so on
         end
         local result = step.statement:execute()
         if step.reads and (result == nil or result.nrows ~= 1) then
            error("there is not exactly one row for " .. values.key .. " in: " .. step.sql)
         end
      else
         connection:query(step.sql)
      end
   end
end

function event()
   if sysbench.opt.reconnects then
      connect()
      transact()
      disconnect()
   else
      transact()
   end
end
