AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

Metrics:
  Enabled: false

# A program's object may be a BasicObject, or redefine `is_a?`.
Style/CaseEquality:
  AllowOnConstant: true

# The extension requires nothing into the program, not even `English`.
Style/SpecialGlobalVars:
  EnforcedStyle: use_builtin_english_names

# The extension's files are joined into one, whose first line has the comment.
Style/FrozenStringLiteralComment:
  Include: ['**/process.rb', '**/preload.rb']

Naming/MethodParameterName:
  AllowedNames: [id, ui]
