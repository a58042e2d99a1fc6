Account = Struct.new(:user, :password)

def mark = "Zq" + "7Xw"

def connect(password)
  note = "ghp_#{mark * 8}"
  account = [Account.new("ada", password), { password: password }]
  padded = "." * 70 + note + "." * 2000
  [note, account, padded] # @inside
end

connect("#{mark}-pass")
