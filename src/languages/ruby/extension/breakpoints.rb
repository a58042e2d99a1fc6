module McpDebugger
  # Line and function breakpoints, each with the rule that decides its hits.
  class Breakpoints
    # `line` is where it is bound, and `traces` are its TracePoints.
    Breakpoint = Struct.new(:id, :rule, :asked, :path, :line, :traces)

    def initialize(connection)
      @connection = connection
      @files = {}
      @functions = []
      @passes = Hash.new(0)
      @told = {}
      @last_id = 0
      @loads = TracePoint.new(:script_compiled) { |trace| loaded(trace.instruction_sequence) }
      @loads.enable(target_thread: nil)
    end

    def cancel
      @loads.disable
      unbind([*@files.values.flatten(1), *@functions])
    end

    def replace_lines(path, asked)
      unbind(@files.fetch(path, []))
      @files[path] = asked.map { |fields| create(fields, fields['line']) }
      code = []
      ObjectSpace.each_iseq { |iseq| code << iseq if iseq.absolute_path == path && written?(iseq) } unless asked.empty?
      @files[path].each { |breakpoint| code.empty? ? tell(breakpoint, 'notLoaded') : bind_line(breakpoint, code) }
      { breakpoints: @files[path].map { |breakpoint| describe(breakpoint, code.any?) } }
    end

    def replace_functions(asked)
      unbind(@functions)
      @functions = asked.map { |fields| create(fields, fields['name']) }
      code = []
      ObjectSpace.each_iseq { |iseq| code << iseq } unless asked.empty?
      @functions.each { |breakpoint| bind_function(breakpoint, code) }
      { breakpoints: @functions.map { |breakpoint| describe(breakpoint, false) } }
    end

    # Stops for a step that has come to a line. Ruby runs that line's breakpoints after the step's trace, and even
    # those set during the stop, so they are judged here and told to let the thread pass.
    def arrive(trace, reason, **details)
      path = File.exist?(trace.path) ? File.realpath(trace.path) : trace.path
      here = -> { @files.fetch(path, []).select { |breakpoint| breakpoint.line == trace.lineno } }
      ids = here.call.select { |breakpoint| stops?(breakpoint, trace) }.map(&:id)
      @connection.stop(ids.empty? ? reason : 'breakpoint', ids:, **details)
      DEBUGGER__::ThreadClient.current.mcp_judged = here.call.map(&:id)
    end

    private

    def create(fields, asked)
      @last_id += 1
      Breakpoint.new(@last_id, fields['mcp'] || fields.slice('condition'), asked, nil, nil, [])
    end

    def unbind(breakpoints) = breakpoints.each { |breakpoint| breakpoint.traces.each(&:disable) }

    # Code from `eval` may claim a file's name.
    def written?(iseq) = iseq.type != :eval

    def with_children(iseq) = [iseq].tap { |all| all.each { |parent| parent.each_child { |child| all << child } } }

    def lines_of(iseq) = iseq.trace_points.filter_map { |line, event| line if event == :line }

    def method?(iseq) = iseq.trace_points.any? { |_, event| event == :call }

    def loaded(iseq)
      lines = @files.fetch(iseq.absolute_path, [])
      return if (lines.empty? && @functions.empty?) || iseq.absolute_path.nil? || !written?(iseq)

      code = with_children(iseq)
      lines.each { |breakpoint| bind_line(breakpoint, code) }
      bound = @functions.select { |breakpoint| bind_function(breakpoint, code) }
      (lines + bound).each { @connection.emit('breakpoint', reason: 'changed', breakpoint: describe(_1, true)) }
    end

    # A `def` line stands for the method's first line, or for its call if it has none.
    def bind_line(breakpoint, code)
      body = code.find { |iseq| iseq.first_lineno == breakpoint.asked && method?(iseq) }
      if body && lines_of(body).empty?
        return bind(breakpoint, body, breakpoint.asked, TracePoint.new(:call) { hit(breakpoint, _1, 'breakpoint') })
      end

      line = body ? lines_of(body).min : line_with_code(breakpoint.asked, code)
      return tell(breakpoint, 'noCode') unless line

      holders = code.select { |iseq| lines_of(iseq).include?(line) }
      # A trace covers the blocks inside its target too.
      (holders - holders.flat_map { |iseq| with_children(iseq).drop(1) }).each do |iseq|
        bind(breakpoint, iseq, line, TracePoint.new(:line) { hit(breakpoint, _1, 'breakpoint') }, target_line: line)
      end
    end

    # A line without code stands for the next one of the same body.
    def line_with_code(asked, code)
      return asked if code.any? { |iseq| lines_of(iseq).include?(asked) }

      around = code.select { |iseq| iseq.first_lineno <= asked && asked <= iseq.last_line }.max_by(&:first_lineno)
      around && lines_of(around).select { |line| line > asked }.min
    end

    # Names are `total`, `Cart#total` or `Cart.build`. A bare one means the user's methods only.
    def bind_function(breakpoint, code)
      owner, _, name = breakpoint.asked.rpartition(/[#.]/)
      named = code.select { |iseq| iseq.label == name && method?(iseq) && iseq.path != OWN_PATH }
      named.select! { |iseq| McpDebugger.user_path?(iseq.absolute_path) } if owner.empty?
      named.each do |iseq|
        calls = TracePoint.new(:call) do |trace|
          next unless trace.method_id.name == name && (owner.empty? || owned_by?(trace.self, owner))

          hit(breakpoint, trace, 'function breakpoint')
        end
        bind(breakpoint, iseq, iseq.first_lineno, calls)
      end.any?
    end

    def owned_by?(receiver, owner)
      modules = (Module === receiver ? receiver : Preview.class_of(receiver)).ancestors
      modules.any? { |candidate| "::#{Preview.name_of(candidate)}".end_with?("::#{owner}") }
    end

    def bind(breakpoint, iseq, line, trace, **target)
      trace.enable(target: iseq, **target)
      breakpoint.traces << trace
      breakpoint.path = iseq.absolute_path
      breakpoint.line = line
      tell(breakpoint, 'loaded')
    end

    def describe(breakpoint, loaded)
      id, line, path = breakpoint.to_h.values_at(:id, :line, :path)
      return { id:, verified: true, line:, source: { path: } } if line

      { id:, verified: false, message: loaded ? 'That line has no code.' : 'Its code has not been loaded yet.' }
    end

    def hit(breakpoint, trace, reason)
      client = DEBUGGER__::ThreadClient.current
      return if !client.mcp_free? || client.mcp_judged&.delete(breakpoint.id) || !stops?(breakpoint, trace)

      @connection.stop(reason, ids: [breakpoint.id])
    end

    def stops?(breakpoint, trace)
      key, condition, wanted, record = breakpoint.rule.values_at('key', 'condition', 'hitCondition', 'record')
      tell(breakpoint, 'reached')
      return false if condition && !true?(breakpoint, trace.binding, condition)
      return false unless admits?(wanted, @passes[key] += 1)
      return true unless record

      binding = trace.binding
      @connection.emit('mcpRecord', key:, values: record.map { |expression| read(binding, expression) })
      false
    end

    def true?(breakpoint, binding, condition)
      binding.eval(condition)
    rescue StandardError, ScriptError => e
      tell(breakpoint, 'conditionError', Preview.failure(e))
      false
    end

    def admits?(wanted, count)
      kind, number = wanted&.first
      case kind
      when 'only' then count == number
      when 'from' then count >= number
      when 'every' then (count % number).zero?
      else true
      end
    end

    def read(binding, expression)
      { value: Preview.of(binding.eval(expression)) }
    rescue StandardError, ScriptError => e
      { error: Preview.failure(e) }
    end

    def tell(breakpoint, fact, error = nil)
      key = breakpoint.rule['key']
      return if key.nil? || @told[[key, fact]]

      @told[[key, fact]] = true
      @connection.emit('mcpFact', key:, fact:, error:)
    end
  end
end
