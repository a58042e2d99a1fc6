# frozen_string_literal: true

module McpDebugger
  # Compiling the debug gem and the extension takes as long as Ruby's own start, so their instructions are kept.
  class Compiled
    CODE = RubyVM::InstructionSequence
    # A launch needs about 25. The rest is room for other versions of them.
    MOST_KEPT = 100

    # Ruby asks `load_iseq`, where there is one, for each file that is required. Bootsnap may have defined its own.
    def self.use(folder)
      compiled = new(folder)
      is_hooked = !CODE.respond_to?(:load_iseq)
      CODE.define_singleton_method(:load_iseq) { |path| compiled.of_file(path) } if is_hooked
      yield(compiled).tap { compiled.keep }
    ensure
      CODE.singleton_class.remove_method(:load_iseq) if is_hooked
    end

    def initialize(folder)
      @path = File.join(folder, "ruby-#{RUBY_VERSION}") unless folder.empty?
      @compiler = "#{RUBY_DESCRIPTION} #{CODE.compile_option}"
      @added = {}
      @kept = Marshal.load(File.binread(@path)).to_hash # rubocop:disable Security/MarshalLoad -- It is our own cache.
    rescue StandardError
      @kept = {}
    end

    # Nil leaves the file to Ruby.
    def of_file(path)
      fetch(File.binread(path), path) { CODE.compile_file(path) }
    rescue SystemCallError, SyntaxError
      nil
    end

    def of(source, name) = fetch(source, name) { CODE.compile(source, name) }

    def keep
      return if @added.empty?

      File.binwrite(partial = "#{@path}.#{Process.pid}", Marshal.dump(@kept.merge(@added).to_a.last(MOST_KEPT).to_h))
      File.rename(partial, @path)
    rescue SystemCallError
      nil # A cache that cannot be written only costs time.
    end

    private

    def fetch(source, name)
      key = [@compiler, name, source]
      return CODE.load_from_binary(@kept[key]) if @kept.key?(key)

      yield.tap { |code| add(key, code) if @path && File.writable?(File.dirname(@path)) }
    end

    def add(key, code)
      @added[key] = code.to_binary
    rescue RuntimeError
      nil # Ruby refuses while `Coverage` runs.
    end
  end
end
