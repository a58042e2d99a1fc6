module McpDebugger
  # A value in full, from which the server finds changes. The protocol page gives the form, under "Contents".
  class Content
    MAX_DEPTH = 48
    # A digest takes a few milliseconds at these sizes.
    MAX_DIGEST_BYTES = 1 << 21
    MAX_DIGEST_ITEMS = 100_000
    # How many bytes of a string count as one node of the budget.
    BYTES_PER_NODE = 64
    # A prime below 2**62.
    MODULUS = (2**62) - 57

    # These stand for something outside the program's data.
    HANDLES = %w[Module Proc Method UnboundMethod Binding IO Dir Thread Fiber Thread::Mutex Monitor].freeze

    def self.of(value, budget) = new(budget).read(value)

    def self.simple?(value)
      case value
      when Integer, Float, Symbol, nil, true, false then true
      else false
      end
    end

    def initialize(budget)
      @budget = @left = budget
    end

    def read(value)
      return if (@left -= 1).negative? || (@within && @within.size >= MAX_DEPTH)
      return shortened(Preview.of(value)) if Content.simple?(value)

      @within ||= {}.compare_by_identity
      return '(cycle)' if @within.key?(value)

      begin
        @within[value] = true
        compound(value)
      rescue StandardError
        nil # Another thread may be changing it.
      ensure
        @within.delete(value)
      end
    end

    private

    def compound(value)
      name = Preview.name_of(Preview.class_of(value))
      case value
      when String then with_fields(value, name, string(String.new(value)))
      when Array then with_fields(value, name, array(name, Preview.core(Array, :to_a, value)))
      when Hash then with_fields(value, name, hash_table(name, value))
      when Exception then record(name, [['.message', read(Opaque.stored_message(value))], *fields(value)])
      else object(value, name)
      end
    end

    def object(value, name)
      return set(name, value) if Preview.set?(value)

      kinds = Preview.kinds_of(value).map { Preview.name_of(_1) }
      return Module === value ? Preview.name_of(value) : "#<#{name}>" if kinds.intersect?(HANDLES)

      told = Opaque.text(value, Opaque::VALUES)
      return with_fields(value, name, shortened(told)) if told
      return record(name, range(value)) if Range === value
      return record(name, [['.string', read(value.string)], ['.pos', read(value.pos)]]) if kinds.include?('StringIO')
      return record(name, members(value) + fields(value)) if Preview.record?(value)

      # Any other class written in C holds what its instance variables do not show.
      record(name, fields(value)) if ObjectSpace.dump(value).include?('"type":"OBJECT"')
    end

    def record(name, parts) = { type: name, fields: parts }

    def range(value) = %i[begin end exclude_end?].map { [".#{_1}", read(Preview.core(Range, _1, value))] }

    def members(value) = Preview.members(value).map { |name, item| [".#{Preview.text(name.to_s)}", read(item)] }

    def fields(value)
      sorted = Preview.instance_variables_of(value).sort_by(&:first)
      sorted.map { |name, item| [".#{Preview.text(name.to_s)}", read(item)] }
    end

    def with_fields(value, name, node)
      parts = fields(value)
      parts.empty? ? node : record(name, [['', node], *parts])
    end

    def string(text)
      @left -= [text.bytesize, Preview::MAX_TEXT].min / BYTES_PER_NODE
      return Preview.quote(text) if text.size <= Preview::MAX_TEXT

      Preview.quote(text[0, Preview::MAX_TEXT]) + digest(text) if text.bytesize <= MAX_DIGEST_BYTES
    end

    # Whether it gets a digest depends on the array alone. Otherwise it would seem to change when a neighbour grows.
    def array(name, items)
      return { type: name, items: items.map { read(_1) } } if items.size <= @left
      return if items.size <= @budget || items.size > MAX_DIGEST_ITEMS || !items.all? { Content.simple?(_1) }

      "#<#{name} of #{items.size} items>#{digest(items.inspect)}"
    end

    def hash_table(name, value)
      return if Preview.count(value) > @left

      entries = Preview.core(Hash, :to_a, value).map { |key, item| [flat(read(key)), item] }
      return if entries.any? { |key, _| key.nil? }

      record(name, numbered(entries.map { |key, item| ["[#{key}]", item] }).map { |path, item| [path, read(item)] })
    end

    def set(name, value)
      return if value.size > @left

      members = value.to_a.map { flat(read(_1)) }
      record(name, numbered(members.map { ["{#{_1}}", _1] })) unless members.include?(nil)
    end

    # Sorted by name. Two keys can look alike, such as two objects with the same fields.
    def numbered(parts)
      seen = Hash.new(0)
      sorted = parts.sort_by.with_index { |(name, _), index| [name, index] }
      sorted.map { |name, part| [(seen[name] += 1) == 1 ? name : "#{name}##{seen[name]}", part] }
    end

    # A key or a set's member as one line, or nil if some of it was not read.
    def flat(node)
      return node unless node.is_a?(Hash)

      parts = node[:items]&.map { flat(_1) }
      parts ||= node[:fields].map { |name, part| flat(part)&.then { "#{name.delete_prefix('.')}=#{_1}" } }
      return if parts.include?(nil)

      shortened(node[:type] == 'Array' ? "[#{parts.join(', ')}]" : "#<#{node[:type]} #{parts.join(', ')}>")
    end

    def shortened(text) = text.size <= Preview::MAX_TEXT ? text : text[0, Preview::MAX_TEXT] + digest(text)

    # `String#hash` differs from run to run, and the extension loads no library into the program.
    def digest(text)
      @left -= text.bytesize / (BYTES_PER_NODE * BYTES_PER_NODE)
      "…##{("1#{text.unpack1('H*')}".to_i(16) % MODULUS).to_s(16)}"
    end
  end
end
