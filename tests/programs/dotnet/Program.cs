int total = 0;
for (int i = 1; i <= 5; i++)
    total += i;
System.Console.WriteLine(total);
throw new System.InvalidOperationException("too late");
