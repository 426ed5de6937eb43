# A review's score is its words of praise less its words of complaint, for each ten words.
{
  for (at = 1; at <= NF; at++) balance += ($at ~ /^(good|sturdy|quiet|bright)$/) - ($at ~ /^(bad|flimsy|noisy|late)$/)
  words += NF
}
END { printf "score=%.2f\n", 10 * balance / words }
