"""Sample files for the redaction tests. «» encloses each value that must be redacted."""

import random
import string


def generate_value(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


RANDOM_VALUE = generate_value(32)
HEX_VALUE = generate_value(32, alphabet="0123456789abcdef")
SAMPLES = {
    "config.yaml": f"""\
database:
  host: db.internal
  password: «swordfish»  # Rotated monthly.
  replica: {{user: app, password: «marlin», port: 5432}}
  admin_password: '«it''s 0pen»'
  pin_password: «482913»
  backup_password: «correct horse battery staple»
smtp:
  pass: «Tr0ub4dor&3»
  url: smtps://mailer:«p@ss-w0rd»@mail.example.com:465
api_keys:
  - «k1-{RANDOM_VALUE}»
  - "«k2-{HEX_VALUE}»"
passwords:
  alice: «wonder1and»
signing_key: |
  «{generate_value(40, 1)}
  {generate_value(40, 2)}»
client_secret: >-
  «halibut»
jwt_secret:
  "«barracuda»"
stripe_key: «{generate_value(24, 3)}»
bind_password: &shared «anchovy»
ldap_password:
  «sardine»
wifi_password: "«My dog is called Rex»"
door_password: «très bien caché»
vpn_password: «Summer(2024)»
token: «mackerel»
args:
  - --password
  - «flounder»
timeout: 30
""",
    "docker-compose.yml": """\
services:
  db:
    environment:
      - POSTGRES_PASSWORD=«postgres»
      - "MYSQL_ROOT_PASSWORD=«anchovy»"
      - ADMIN_PASSWORD=${ADMIN_PASSWORD:-«sardine»}
      - GITHUB_TOKEN=«mackerel»
    command: redis-server --requirepass «herring» --port 6379
  app:
    environment:
      DATABASE_URL: postgres://app:«flounder»@db:5432/app
    command: ["serve", "--password", "«haddock»"]
""",
    "deployment.yaml": """\
env:
  - name: DB_PASSWORD
    value: «swordfish»
  - name: API_TOKEN
    value: "«marlin»"
  - name: LOG_LEVEL
    value: debug
  - name: SMTP_PASSWORD
    valueFrom: {}
  - value: «herring»
    name: LDAP_PASSWORD
---
apiVersion: v1
data:
  dsn: «cG9zdGdyZXM=»
  config: |
    «user the admin
    plain text»
kind: Secret
stringData:
  anything: "«halibut»"
---
kind: ConfigMap
data:
  color: green
""",
    "manifest.json": '{"kind": "Secret", "data": {"a": "«c3dvcmQ=»", "b": "«ZmlzaA==»"}, "type": "Opaque"}\n',
    "appsettings.json": """\
{"ConnectionStrings": {"Main": "Server=db;User Id=sa;Password=«swordfish»;Encrypt=true"},
 "clientSecret": "«mar\\"lin»", "embedded": "{\\"password\\": \\"«halibut»\\"}",
 "environment": [{"name": "DB_PASSWORD", "value": "«herring»"}], "apiKeys": ["«first-k3y»", "«second-k3y»"]}
""",
    "app.toml": '[db]\npassword = "«swordfish»"\nsecret = """\n«first\nsecond»\n"""\nport = 1\n',
    "app.ini": "[db]\npassword = «sword#fish» ; Comment.\n;old_password=«marlin»\nuser = app\n",
    "application.properties": """\
spring.datasource.password=«sword\\
  fish»
mail.password=${MAIL_PASSWORD:«marlin»}
url=jdbc:mysql://db/app?user=app&password=«halibut»&ssl=true
""",
    "redis.conf": "port 6379\nrequirepass «swordfish»\nmasterauth «marlin»\n",
    "settings.xml": """\
<server><username>ci</username><password>«swordfish»</password></server>
<add key="ApiKey" value="«marlin»"/>
<property name="connection.password">«halibut»</property>
<Resource username="app" password="«herring»"/>
<property><name>db.password</name><value>«haddock»</value></property>
<secret><![CDATA[«a&b-flounder»]]></secret>
""",
    "deploy.sh": f"""\
export DB_PASSWORD=«swordfish»
PGPASSWORD=«marlin» psql -h db
mysql -u root -p«halibut» app
curl -u admin:«herring» -H "Authorization: Bearer «haddock»" -H 'X-Api-Key: «{RANDOM_VALUE}»' https://example.com
docker login -u ci -p «flounder» registry.example.com
tool --password=«anchovy» --api-key "«sardine»" --verbose
password=«mackerel» run tests
helm install db --set auth.rootPassword=«sturgeon»,replicas=2
keytool -list -storepass «grouper» -v
echo "«snapper»" | docker login -u ci --password-stdin
echo 'root:«pollock»' | chpasswd
htpasswd -b users admin «whiting»
sshpass -p «bluefin» ssh host
redis-cli -h cache -a «catfish» ping
git clone https://«{HEX_VALUE}»@example.com/app.git
""",
    "Dockerfile": "ENV DB_PASSWORD «swordfish»\nENV A=1 API_KEY=«marlin» B=2\nARG NPM_TOKEN=«halibut»\n",
    "settings.py": f"""\
SECRET_KEY = "«h8+mu_iy6%5j%7+hp**+gsq$(nmy!!mjd8z_qkd94@z»"
DATABASES = {{"default": {{"PASSWORD": "«swordfish»", "USER": "app"}}}}
password: str = "«marlin»"
api_key = os.environ.get("API_KEY", "«halibut»")
client_secret = (
    "«first"
    "second»"
)
session.get(url, auth=("app", "«herring»"), headers={{"Authorization": "Basic «YXBwOmhhZGRvY2s=»"}})
dsn = "host=db user=app password=«anchovy»"
smtp.login("me@example.com", "«sardine»")
# The old password was «fl0under».
AWS_SECRET_ACCESS_KEY = "«{generate_value(19)}/{generate_value(20, 1)}»"
""",
    "wp-config.php": f"""\
<?php
define( 'DB_USER', 'wordpress' );
define( 'DB_PASSWORD', '«swordfish»' );
define('NONCE_SALT', '«{RANDOM_VALUE}<a>{{b}}»');
define('AUTH_KEY', '«t`DK%X:>xy|e-Z(BXb/f(Ur`8#~UzUQG-^_Cs_GHs5U-&Wb?pgn^p8(2@}}IcnCa|»');
$config = ['password' => '«marlin»'];
$db = new PDO('mysql:host=db', 'app', '«herring»');
$secret = <<<EOT
«halibut»
EOT;
""",
    "app.js": 'const apiKey = process.env.API_KEY || "«swordfish»";\nconnect({ auth: { pass: `«marl1n»` } });\n',
    "main.go": 'const dbPassword string = "«swordfish»"\nvar dsn = "app:«marlin»@tcp(db:3306)/app"\n',
    "Pool.java": 'source.setPassword("«swordfish»");\nproperties.put("password", "«marlin»");\n',
    "wifi.h": '#define WIFI_PASSWORD "«swordfish»"\nchar password[] = "«marlin»";\n',
    "users.sql": "CREATE USER app IDENTIFIED BY '«swordfish»';\nALTER ROLE app WITH PASSWORD '«marlin»';\n",
    "main.tf": 'variable "db_password" {\n  default = "«swordfish»"\n}\n',
    "runbook.md": f"""\
# Staging

**Password:** «sw0rdfish»

The admin password is `«marl1n»`. API key: «{RANDOM_VALUE}».
Type «sw0rdfish» at the prompt.
Replica password: «anchovy»

```yaml
password: «halibut»
```

| User | Password |
|---|---|
| alice | `«herring»` |

| Setting | Value |
|---|---|
| DB password | «hadd0ck» |
""",
}
UNCHANGED_SAMPLES = {
    "auth.py": """\
password = read_vault()
token_count = 4096
max_tokens = 4096
NEW_PASSWORD = "newPassword"
PASSWORD_FIELD = "user_password"
API_KEY = os.environ["API_KEY"]
S3_SECRET_KEY = getenv("S3_SECRET_KEY")
DATA_API_KEY = ".data-api"
message = "No authorization token found"
rules = {"password": "required|string"}
eos_token = "<|endoftext|>"
def login(password: str, token: Token | None = None, secret=b""):
    connect(password=password1, api_key=settings.api_key, secret=f"{prefix}-{suffix}")
    print("Password: " + password + "!")
    headers = {"Authorization": f"Bearer {token}", "password": "Enter your password"}
    url = "postgres://%s:%s@db/app" % (user, password)
""",
    "values.yaml": """\
password: ${DB_PASSWORD}
admin_password: "{{ vault_admin_password }}"
api_key: <your-api-key>
client_secret: changeme
token: ${{ secrets.GITHUB_TOKEN }}
secret: !vault |
password_file: /run/secrets/db
existingSecret: database-login
secretName: tls-v2
require_password: true
id-token: write
smtp_password:
url: postgres://app:${DB_PASSWORD}@db:5432/app
schema:
  password:
    type: string
    format: int64
    required:
      - client_id
ciphers: HIGH:!MD5:!PSK:!aECDH
""",
    "notes.md": f"""\
Commit {HEX_VALUE} fixes the password reset. The password is required.
Use a bearer token, or basic authentication: `Authorization: Bearer $TOKEN`.
See https://example.com:8443/@alice and `ssh://git@example.com`. Set `API_KEY=your_key_here`.

| Option | Type |
|---|---|
| password | string |
""",
    "locales/de.json": '{"password": "Passwort", "newPassword": "Neues Passwort"}\n',
    "decode.sh": "cat secret | base64 -d\nuptime | head\n",
    "run.sh": 'PASSWORD=$(cat "$1")\nTOKEN="$2"\ncd $PWD\nmysql -u root -p app\ndocker login --password-stdin\n',
}
