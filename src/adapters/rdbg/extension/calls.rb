module McpDebugger
  # Records calls of the user's functions, with their arguments and results. It mirrors the stack of each fiber.
  class Calls
    PREVIEW = 200
    # The first calls are sent at once, so that a crash loses few. Later ones go in batches.
    EAGER = 500
    BATCH = 1000
    HAS_RESCUE_EVENT = Step::EVENTS.include?(:rescue)
    OVERFLOW = { type: 'SystemStackError', message: 'stack level too deep' }.freeze

    # A call under way. `unrecorded` counts the frames inside it that have no entry. `errors` are on their way through.
    Frame = Struct.new(:id, :function, :unrecorded, :errors, :marked)
    # What a held frame has in common with an event.
    Held = Struct.new(:self, :defined_class, :binding)

    # The block says whether the current thread is to be recorded.
    def initialize(observer, functions, wanted, budget_ms, &admits)
      @observer = observer
      @functions = functions
      @room, @files, @marks = wanted.values_at('limit', 'files', 'wanted')
      @seconds_left = budget_ms.to_i.positive? ? budget_ms / 1000.0 : Float::INFINITY
      @admits = admits
      @stacks = {}.compare_by_identity
      @counts = Hash.new(0)
      @entries = []
      errors = TracePoint.new(:raise, *(:rescue if HAS_RESCUE_EVENT)) { |trace| exception(trace) }
      errors.enable(target_thread: nil)
      @traces = [errors]
    end

    def add(root)
      file = root.file
      return unless @files.to_a.empty? || @files.any? { |path| file == path || file.start_with?(File.join(path, '')) }

      functions = root.with_inner
      blocks, methods = functions.partition(&:block?)
      watch(root, methods, :call, :return) if methods.any?
      watch(root, blocks, :b_call, :b_return) if blocks.any?
      functions.each { |function| watch_mark(function) }
    end

    def cancel = @traces.each(&:disable)

    # Begins with the call in which this thread is held, and ends with it.
    def begin_at(frame)
      function = @functions.roots.flat_map(&:with_inner).find { |candidate| candidate.iseq == frame.iseq }
      raise 'Calls are recorded only in your own code.' unless function

      add_outside_files(function)
      enter(function, Held.new(frame.self, frame.class, frame.binding))
      @root = @stacks[Fiber.current]&.last
    end

    # The body of an `mcpCalls` event, or nil if there is nothing new.
    def take
      calls = @entries.shift(@entries.size)
      counts = @counts.to_a if @unsent
      { calls:, counts:, done: @done }.compact if calls.any? || counts
    end

    private

    def add_outside_files(function)
      return if @watched&.key?(function)

      function.block? ? watch(function, [function], :b_call, :b_return) : watch(function, [function], :call, :return)
    end

    # A TracePoint sees all that is inside its target, so only an outermost function has one.
    def watch(root, functions, entry, exit)
      by_line = functions.group_by(&:first_line)
      functions.each { |function| (@watched ||= {})[function] = true }
      entries = TracePoint.new(entry) { |trace| enter(called(by_line[trace.lineno], trace), trace) if @admits.call }
      exits = TracePoint.new(exit) { |trace| leave(trace) if @admits.call }
      @traces.concat([entries, exits].each { |trace| trace.enable(target: root.iseq) })
    end

    # Nil for a block that is part of a function, and for the second event that `define_method` gives.
    def called(candidates, trace)
      function = candidates&.first or return
      return candidates.find { _1.iseq.label == trace.method_id.name } if candidates.size > 1 && !function.block?

      is_part = function.block? && function.shares_line? && @stacks[Fiber.current]&.last&.function.equal?(function)
      function unless is_part
    end

    def watch_mark(function)
      wanted = @marks&.find { |mark| mark['line'] == function.first_line && mark['file'] == function.file }
      return unless wanted && function.lines.include?(wanted['mark'])

      @traces << TracePoint.new(:line) do
        frame = @stacks[Fiber.current]&.reverse_each&.find { |other| other.function.equal?(function) }
        frame.marked = true if frame && (@room.positive? || frame.unrecorded.zero?)
      end
      @traces.last.enable(target: function.iseq, target_line: wanted['mark'])
    end

    def enter(function, place)
      notice_overflow unless HAS_RESCUE_EVENT
      stack = @stacks[Fiber.current]
      @counts[function.id || @functions.id_of(function, place)] += 1 if function
      return record(function, place, stack) if function && @room.positive?

      stack.last.unrecorded += 1 if stack
      return if @unsent || !function

      @unsent = true
      @observer.flush
    end

    def record(function, place, stack)
      args = timed { arguments(function, place) }
      frame = Frame.new(@observer.next_call_id, function, 0, [])
      @room -= 1
      @entries << { id: frame.id, parent: stack&.last&.id, function: function.id, args: }
      (@stacks[Fiber.current] ||= []) << frame
      send_if_due(frame)
    end

    def send_if_due(frame) = (@observer.flush if frame.id <= EAGER || @entries.size >= BATCH)

    def arguments(function, place)
      binding = place.binding
      names = Code.variables_of(function.iseq)[:parameters] & binding.local_variables
      args = names.grep_v(/\A_\d\z/).map { |name| [Preview.text(name.name), preview(binding.local_variable_get(name))] }
      Preview.count(place.self).positive? ? [['self', preview(place.self)], *args] : args
    end

    def preview(value) = Preview.of(value, 0, PREVIEW)

    # Once the budget is spent, calls are only counted.
    def timed
      began = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      result = yield
      @room = 0 if (@seconds_left -= Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) - began).negative?
      result
    end

    def leave(trace)
      stack = @stacks[Fiber.current] or return
      frame = stack.last
      return frame.unrecorded -= 1 if frame.unrecorded.positive?

      unwind(stack) unless inside?(frame, trace)
      frame = stack.last
      return unless frame && inside?(frame, trace)

      error = frame.errors.last if nil.equal?(trace.return_value) && !handled?(frame.function, trace.lineno)
      finish(stack, error ? outcome_of(error) : { returned: result(frame.function, trace) })
      stack.last&.errors&.push(error) if error
    end

    # A call that the debugger has ended is left unfinished.
    def outcome_of(error) = Evaluation::Aborted === error ? {} : { raised: Trace.describe(error) }

    def inside?(frame, trace) = frame.function.covers?(trace.lineno) && frame.function.iseq.path == trace.path

    # Ruby gives the usual event, with nil, when an exception takes a frame away. One that C code has rescued is still
    # among the frame's errors, and so is any other where there is no event for a rescue.
    def handled?(function, line)
      return false unless function.exits.include?(line)

      (line != function.first_line && !function.lines.include?(line)) || (function.rescues? && !HAS_RESCUE_EVENT)
    end

    # A call that `throw` or its caller's `break` ends has none.
    def result(function, trace)
      value = trace.return_value
      return '' if nil.equal?(value) && !function.exits.include?(trace.lineno) && !function.says_return?

      timed { preview(value) }
    end

    def finish(stack, outcome)
      frame = stack.pop
      @stacks.delete(Fiber.current) if stack.empty?
      @entries << { id: frame.id, marked: frame.marked || frame.function.lines.empty?, **outcome }
      return send_if_due(frame) unless frame.equal?(@root)

      @done = true
      @observer.stop_calls
    end

    def exception(trace)
      stack = @stacks[Fiber.current]
      return unless stack && @admits.call

      error = trace.raised_exception
      frame = stack.last
      frame.errors = frame.errors.last(Failures::KEPT).reject { |other| other.equal?(error) }
      if trace.event == :raise
        frame.errors << error
      elsif SystemStackError === error
        unwind(stack)
      end
    end

    def notice_overflow
      return unless SystemStackError === $! && !$!.equal?(@overflow)

      @overflow = $!
      @stacks[Fiber.current]&.then { |stack| unwind(stack) }
    end

    # Ruby unwinds from an overflow without events. This ends the calls that are no longer on the real stack.
    def unwind(stack)
      live = 0
      caller_locations.reverse_each do |location|
        function = stack[live]&.function or break
        is_whole = function.block? || !location.label.match?(/\A(block|rescue|ensure) /)
        live += 1 if is_whole && location.absolute_path == function.file && function.covers?(location.lineno)
      end
      stack[live - 1].unrecorded = 0 if live.positive?
      finish(stack, { raised: OVERFLOW }) while stack.size > live
    end
  end
end
