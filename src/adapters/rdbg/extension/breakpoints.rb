module McpDebugger
  # Where line and function breakpoints are planted, and which of them a thread has reached.
  class Breakpoints
    # `asked` is a line or a function's name. `path` and `line` say where it is bound.
    Breakpoint = Struct.new(:id, :rule, :asked, :path, :line) do
      def function? = asked.is_a?(String)
    end

    # One TracePoint serves all the breakpoints at a place, so that the program stops there once.
    Site = Struct.new(:trace, :breakpoints)

    def initialize(connection)
      @connection = connection
      @rules = Rules.new(connection)
      @files = {}
      @functions = []
      # By an iseq with a line, or with nil for its call.
      @sites = {}
      @last_id = 0
      @loads = TracePoint.new(:script_compiled) do |trace|
        trace.eval_script ? evaluated(trace.instruction_sequence) : loaded(trace.instruction_sequence)
      end
      @loads.enable(target_thread: nil)
    end

    def cancel
      @loads.disable
      @sites.each_value { |site| site.trace.disable }
    end

    def replace_lines(path, asked)
      path = File.realpath(path) if File.exist?(path)
      earlier = @files.fetch(path, [])
      current = @files[path] = asked.map { |fields| create(fields, fields['line']) }
      code = asked.empty? ? [] : Code.loaded.select { |iseq| iseq.absolute_path == path && Code.from_file?(iseq) }
      replace(earlier) { current.each { |breakpoint| bind_line(breakpoint, code) } if code.any? }
      { breakpoints: current.map { |breakpoint| describe(breakpoint, code.any?) } }
    end

    def replace_functions(asked)
      earlier = @functions
      @functions = asked.map { |fields| create(fields, fields['name']) }
      code = asked.empty? ? [] : Code.loaded
      replace(earlier) { @functions.each { |breakpoint| bind_function(breakpoint, code) } }
      { breakpoints: @functions.map { |breakpoint| describe(breakpoint, false) } }
    end

    # Stops for a step that has come to a line. Ruby runs that line's breakpoints after the step's trace, and even
    # those set during the stop, so they are judged here and told to let the thread pass.
    def arrive(trace, reason, **details)
      path = File.exist?(trace.path) ? File.realpath(trace.path) : trace.path
      line = trace.lineno
      ids = at_line(path, line).select { |breakpoint| @rules.stops?(breakpoint.rule, trace) }.map(&:id)
      @connection.stop(ids.empty? ? reason : 'breakpoint', ids:, **details)
      DEBUGGER__::ThreadClient.current.mcp_judged = at_line(path, line).map(&:id)
    end

    # A class's name also selects the methods that it inherits, and a subclass's if it has none of that name itself.
    def calls?(trace, function)
      return true if trace.event == :b_call

      owner, separator, name = function.rpartition(/[#.]/)
      return false unless trace.method_id.name == name
      return true if owner.empty? || names?(function, Code.method_name(name, trace.defined_class, trace.self))

      Code.module_of(trace.self).ancestors.any? do |candidate|
        next false unless names?(owner, Preview.name_of(candidate))

        holder = separator == '.' ? candidate.singleton_class : candidate
        !Code.defines?(holder, name) || holder.instance_method(name).source_location == [trace.path, trace.lineno]
      end
    end

    private

    def create(fields, asked)
      @last_id += 1
      Breakpoint.new(@last_id, fields['mcp'] || fields.slice('condition'), asked)
    end

    def at_line(path, line) = @files.fetch(path, []).select { |breakpoint| breakpoint.line == line }

    # Takes the earlier breakpoints away, and has the block bind the new ones. A site that both need stays in place.
    def replace(earlier)
      @sites.each_value { |site| site.breakpoints -= earlier }
      yield
      unused = @sites.select { |_, site| site.breakpoints.empty? }
      unused.each_key { |place| @sites.delete(place).trace.disable }
    end

    def loaded(iseq)
      lines = @files.fetch(iseq.absolute_path, [])
      return if (lines.empty? && @functions.empty?) || iseq.absolute_path.nil?

      code = Code.with_children(iseq)
      lines.each { |breakpoint| bind_line(breakpoint, code) }
      bound = @functions.select { |breakpoint| bind_function(breakpoint, code).any? }
      (lines + bound).each { @connection.emit('breakpoint', reason: 'changed', breakpoint: describe(_1, true)) }
    end

    # Such as a `config.ru`. Nothing says that the text is the file's, so no breakpoint is planted in it.
    def evaluated(iseq)
      return if iseq.path.start_with?('(') || @files.empty? || !File.file?(iseq.path)

      asked = @files.fetch(File.realpath(iseq.path), []).map(&:asked)
      return unless asked.any? && Code.with_children(iseq).any? { |inner| Code.lines_of(inner).intersect?(asked) }

      BlindSpots.report("Lines of #{Preview.text(File.basename(iseq.path))} run through eval, unseen by breakpoints.")
    end

    # A `def` line stands for the method's first line, or for its call if it has none.
    def bind_line(breakpoint, code)
      body = code.find { |iseq| iseq.first_lineno == breakpoint.asked && Code.method?(iseq) }
      return bind(breakpoint, body, nil) if body && Code.lines_of(body).empty?

      line = body ? Code.lines_of(body).min : Code.line_with_code(breakpoint.asked, code)
      return unless line

      holders = code.select { |iseq| Code.lines_of(iseq).include?(line) }
      # A trace covers the blocks inside its target too.
      inner = holders.flat_map { |iseq| Code.with_children(iseq).drop(1) }
      (holders - inner).each { |iseq| bind(breakpoint, iseq, line) }
    end

    # Names are `total`, `Cart#total` or `Cart.build`, or a block's label. A bare one means the user's code only.
    def bind_function(breakpoint, code)
      owner, _, name = breakpoint.asked.rpartition(/[#.]/)
      named = code.select { |iseq| iseq.label == name && iseq.path != OWN_PATH }
      named.select! { |iseq| Code.method?(iseq) || Code.block?(iseq) }
      named.select! { |iseq| McpDebugger.user_path?(iseq.absolute_path) } if owner.empty?
      named.each { |iseq| bind(breakpoint, iseq, nil) }
    end

    def bind(breakpoint, iseq, line)
      site = @sites[[iseq, line]] ||= plant(iseq, line)
      site.breakpoints += [breakpoint]
      breakpoint.path = iseq.absolute_path
      breakpoint.line = line || iseq.first_lineno
      @rules.send_fact(breakpoint.rule, 'loaded')
    end

    def plant(iseq, line)
      site = Site.new(nil, [])
      entry = Code.block?(iseq) ? :b_call : :call
      # A trace covers the code inside its target too.
      site.trace = TracePoint.new(line ? :line : entry) do |trace|
        hit(site.breakpoints, trace) if line || trace.lineno == iseq.first_lineno
      end
      site.trace.enable(target: iseq, target_line: line)
      site
    end

    def describe(breakpoint, loaded)
      id, line, path = breakpoint.to_h.values_at(:id, :line, :path)
      return { id:, verified: true, line:, source: { path: Paths.for_server(path) } } if line
      return { id:, verified: false, message: 'That line has no code.', mcpFact: 'noCode' } if loaded

      fact = 'notLoaded' unless breakpoint.function?
      { id:, verified: false, message: 'Its code has not been loaded yet.', mcpFact: fact }
    end

    def hit(breakpoints, trace)
      client = DEBUGGER__::ThreadClient.current
      return if !client.mcp_free? || @connection.tracing?

      stopping = breakpoints.select do |breakpoint|
        next false if client.mcp_judged&.delete(breakpoint.id)
        next false if breakpoint.function? && !calls?(trace, breakpoint.asked)

        @rules.stops?(breakpoint.rule, trace)
      end
      return if stopping.empty?

      @connection.stop(stopping.all?(&:function?) ? 'function breakpoint' : 'breakpoint', ids: stopping.map(&:id))
    end

    def names?(given, full) = "::#{full}".end_with?("::#{given}")
  end
end
