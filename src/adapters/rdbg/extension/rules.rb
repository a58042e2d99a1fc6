module McpDebugger
  # The rule that decides each pass of a breakpoint, and the facts that explain one that never stops.
  # Counts and facts belong to a rule's key, so they outlast the breakpoint that carried the rule.
  class Rules
    def initialize(connection)
      @connection = connection
      @passes = Hash.new(0)
      @sent_facts = {}
    end

    # Judges one pass, and sends its record if the rule asks for one.
    def stops?(rule, trace)
      return false unless @connection.observer.in_scope?

      key, condition, wanted, record = rule.values_at('key', 'condition', 'hitCondition', 'record')
      send_fact(rule, 'reached')
      return false if condition && !true?(rule, trace.binding, condition)
      return false unless admits?(wanted, @passes[key] += 1)
      return true unless record

      binding = trace.binding
      @connection.emit('mcpRecord', key:, values: record.map { |expression| read(binding, expression) })
      false
    end

    def send_fact(rule, fact, error = nil)
      key = rule['key']
      return if key.nil? || @sent_facts[[key, fact]]

      @sent_facts[[key, fact]] = true
      @connection.emit('mcpFact', key:, fact:, error:)
    end

    private

    def true?(rule, binding, condition)
      Evaluation.unhooked { binding.eval(condition) }
    rescue StandardError, ScriptError, SystemExit, SystemStackError => e
      send_fact(rule, 'conditionError', Preview.failure(e))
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
      { value: Preview.of(Evaluation.unhooked { binding.eval(expression) }) }
    rescue StandardError, ScriptError, SystemExit, SystemStackError => e
      { error: Preview.failure(e) }
    end
  end
end
